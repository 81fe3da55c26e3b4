import json
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from rattish_runtime.approvals.inbox import Waiting


def command(
    request: Annotated[
        str | None,
        typer.Argument(metavar="REQUEST", help="A request's id, or a run or workflow with one request waiting."),
    ] = None,
    reject: Annotated[bool, typer.Option("--reject", help="Refuse instead of approving.")] = False,
    choice: Annotated[str | None, typer.Option(help="The option to pick, if the gate has options.")] = None,
    reply: Annotated[str, typer.Option(help="A written reply, if the gate asks for one.")] = "",
    notes: Annotated[str, typer.Option(help="A remark to keep with the answer.")] = "",
    by: Annotated[str | None, typer.Option(help="Who is answering. By default, your user name.")] = None,
    format: Annotated[Literal["text", "json"], typer.Option(help="How to list the waiting requests.")] = "text",
) -> None:
    """Answer an approval gate from another shell. With no argument, list the gates that are waiting.

    Example: rattish approve 3fa2c91b --reject --notes "The totals are wrong"
    """
    from rattish_runtime.approvals import inbox, terminal
    from rattish_runtime.approvals.requests import Desk, Unacceptable, compose_answer
    from rattish_runtime.outcomes import Refusal

    try:
        if request is None:
            if reject or choice or reply or notes or by:
                raise Refusal("Name the request to answer. `rattish approve` alone lists them.")
            _list(inbox.all_waiting(), as_json=format == "json")
            return
        run, found = inbox.find_waiting(request)
        name = by or terminal.user_name()
        answer = compose_answer(found.question, name, reject=reject, choice=choice, reply=reply, notes=notes)
        if found.expired or not Desk(run.folder).answer(found, answer):
            raise Refusal(f"Request {found.id} has just been decided.", status=1)
    except (Refusal, Unacceptable, OSError) as error:
        typer.echo(terminal.printable(f"error: {error}"), err=True)
        raise typer.Exit(error.status if isinstance(error, Refusal) else 2) from None
    typer.echo(f"{terminal.describe(found)}\n{answer.decision.capitalize()}.")
    if not run.live:
        typer.echo(f"The run isn't running. Continue it with: rattish resume {run.id}")


def _list(waiting: list[Waiting], *, as_json: bool) -> None:
    from msgspec import to_builtins

    from rattish_runtime.approvals import terminal

    if as_json:
        entries = [{"id": found.id, "run": run.id, **to_builtins(found.question)} for run, found in waiting]
        typer.echo(json.dumps(entries, indent=2))
        return
    for run, found in waiting:
        typer.echo(terminal.describe(found))
        typer.echo(terminal.printable(f"  Run {run.id} of {run.workflow}{'' if run.live else ', stopped'}"))
        typer.echo(f"  Answer with: {terminal.how_to_answer(found)}\n")
    if not waiting:
        typer.echo("No approval is waiting.")
