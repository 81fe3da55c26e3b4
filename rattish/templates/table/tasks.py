def cost(quantity: int, price: float) -> float:
    """Ten or more get a tenth off."""
    discount = 0.1 if quantity >= 10 else 0
    return round(quantity * price * (1 - discount), 2)
