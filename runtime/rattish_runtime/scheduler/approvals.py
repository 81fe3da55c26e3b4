"""What a gate's refusal means for the routes: nothing goes ahead unless the workflow says what a refusal leads to."""

from rattish_compiler.graph import Node
from rattish_compiler.values import Json
from rattish_runtime.outcomes import Outcome, failure

GATE = "approval-gate"
_REFUSED = "RATTISH_APPROVAL_REFUSED"


def judge(gate: Node, answer: Json) -> Outcome:
    if answer.get("approved") or any(route.when or route.otherwise for route in gate.routes):
        return Outcome("success", answer)
    what = "wasn't answered in time" if answer.get("decision") == "timeout" else "was refused"
    message = f"The approval `{gate.id}` {what}, and it has no `when` or `otherwise` route for that."
    return Outcome("failure", error=failure("workflow_control", message, _REFUSED, decision=answer.get("decision")))


def is_refusal(outcome: Outcome) -> bool:
    if outcome.error:
        return outcome.error.code == _REFUSED
    return outcome.status == "success" and not outcome.output.get("approved")
