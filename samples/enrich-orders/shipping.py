from math import ceil
from typing import TypedDict

ZONES = {"DE": "home", "FR": "europe", "PT": "europe", "JP": "world"}
PRICE_PER_KILO = {"home": 2.5, "europe": 4.0, "world": 11.0}


class Quote(TypedDict):
    zone: str
    shipping: float


def quote(country: str, kilos: float | None) -> Quote:
    if country not in ZONES:
        raise ValueError(f"We don't ship to {country}.")
    if kilos is None:
        raise ValueError("The weight is missing.")
    zone = ZONES[country]
    return {"zone": zone, "shipping": ceil(kilos) * PRICE_PER_KILO[zone]}
