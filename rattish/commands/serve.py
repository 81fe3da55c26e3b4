import asyncio
import sys
from pathlib import Path
from typing import Annotated

import typer

from rattish.display.screen import Screen
from rattish.loading import load_graph
from rattish.options import EnvFileOption, InputsOption, WorkflowArgument
from rattish.performing import refusals, watchers
from rattish.report.wording import harmless
from rattish_runtime.outcomes import Refusal
from rattish_runtime.running import Run
from rattish_runtime.serving.runner import Served
from rattish_runtime.serving.service import Listen, serve
from rattish_runtime.serving.token import VARIABLE, take_token
from rattish_runtime.serving.unreached import UnreachedEvents
from rattish_runtime.serving.watch import Watch

_INTERRUPTED = 130


def command(
    file: WorkflowArgument = Path(),
    watch: Annotated[Path | None, typer.Option(metavar="PATH", help="A folder or a file to watch.")] = None,
    glob: Annotated[str, typer.Option(metavar="G", help="Which files in the folder; ** descends.")] = "*",
    settle: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, max=3600, help="How long a file must stay unchanged.")
    ] = 2,
    poll: Annotated[bool, typer.Option("--poll", help="Look at the folder regularly, for network shares.")] = False,
    existing: Annotated[
        bool, typer.Option("--existing", help="When a folder is first watched, take the files already in it.")
    ] = False,
    webhook: Annotated[
        int | None, typer.Option(metavar="PORT", min=0, max=65535, help="Take POSTs on this port; 0 picks a free one.")
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    token_file: Annotated[Path | None, typer.Option(metavar="FILE", help="A file that holds the token.")] = None,
    token_env: Annotated[str, typer.Option(metavar="NAME", help="The variable that holds the token.")] = VARIABLE,
    max_body: Annotated[int, typer.Option(metavar="BYTES", min=1, help="The largest body of a POST.")] = 2**20,
    max_queue: Annotated[int, typer.Option(metavar="N", min=1, help="The most runs waiting or going.")] = 1000,
    inputs: InputsOption = None,
    env_file: EnvFileOption = None,
) -> None:
    """Start a run for each webhook delivery or batch of file changes, one run at a time.

    Events are kept on disk until their run has ended, so a restart loses none.

    Example: rattish serve workflow.rattish --watch inbox --glob '*.csv'
    """
    with refusals():
        token = take_token(token_file, token_env)
        if watch is None and webhook is None:
            raise Refusal("Say where the events come from: --watch PATH, --webhook PORT, or both.")
        if webhook is not None and not token:
            raise Refusal(f"A webhook needs a token. Put one in {token_file or f'{token_env}, or use --token-file'}.")
        loaded = load_graph(file)
        served = Served(
            loaded.source, loaded.root, inputs or (), env_file, lambda: load_graph(file, None).graph, _perform, _tell
        )
        watching = None if watch is None else Watch(watch, glob, settle, poll, existing)
        listening = None if webhook is None else Listen(host, webhook, token, max_body)
        asyncio.run(serve(served, watching, listening, max_queue))
    raise typer.Exit(_INTERRUPTED)


async def _perform(run: Run) -> None:
    screen = Screen()
    run.site.make_room = screen.lent
    await run.execute([UnreachedEvents(run), *watchers(screen, run.site.secrets, run.id)], handle_signals=False)


def _tell(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)
