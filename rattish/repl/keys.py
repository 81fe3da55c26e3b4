"""Enter, and indentation that is right whether a block is typed or pasted."""

import re

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.enums import DEFAULT_BUFFER
from prompt_toolkit.filters import has_focus
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from rattish.repl.entries import HEADER, ends_in_block, ends_in_bracket

_STEP = "  "
_OPENS_LEVEL = re.compile(r"\s*(?:[\w\"' -]+:\s*\|?|-\s*\|)\s*(?:#.*)?")


def bindings() -> KeyBindings:
    keys = KeyBindings()
    editing = has_focus(DEFAULT_BUFFER)
    keys.add("enter", filter=editing)(_enter)
    keys.add("escape", "enter", filter=editing)(lambda event: _submit(event.current_buffer))
    keys.add("c-o", filter=editing)(lambda event: _new_line(event.current_buffer))
    keys.add("backspace", filter=editing, save_before=lambda event: not event.is_repeat)(_backspace)
    keys.add(Keys.BracketedPaste, filter=editing)(_paste)
    keys.add("tab", filter=editing)(_tab)
    keys.add(" ", filter=editing)(_space)
    return keys


def _next_key(event: KeyPressEvent) -> str:
    """One that has already arrived, as in a paste that the terminal doesn't mark."""
    waiting = event.key_processor.input_queue
    return waiting[0].data if waiting else ""


def _enter(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    document = buffer.document
    line = document.current_line
    is_command = line.lstrip().startswith(":") and not _is_in_text(document.lines)
    if document.on_last_line and is_command and not ends_in_bracket(line):
        buffer.text = document.text.removesuffix(line) + line.lstrip()
        _submit(buffer)
    elif not document.on_last_line:
        _new_line(buffer)
    elif (
        line.startswith("#")
        or ends_in_bracket(document.text)
        or (ends_in_block(document.text) and (line.strip() or _next_key(event) == " "))
    ):
        buffer.cursor_position = len(buffer.text)
        _new_line(buffer)
    else:
        _submit(buffer)


def _is_in_text(lines: list[str]) -> bool:
    return any(line.rstrip().endswith("|") for line in lines)


def _submit(buffer: Buffer) -> None:
    buffer.text = re.sub(r"\n\s*\Z", "", buffer.text)
    buffer.validate_and_handle()


def _new_line(buffer: Buffer) -> None:
    line = buffer.document.current_line_before_cursor
    margin = line.removesuffix(line.lstrip())
    buffer.insert_text("\n" + margin + _STEP * bool(_OPENS_LEVEL.fullmatch(line)))


def _tab(event: KeyPressEvent) -> None:
    """Done on the spot: the prompt's own Tab is lost if it follows a letter too closely."""
    buffer = event.current_buffer
    if buffer.complete_state and len(buffer.complete_state.completions) > 1:
        buffer.complete_next()
        return
    match list(buffer.completer.get_completions(buffer.document, CompleteEvent(completion_requested=True))):
        case [only]:
            buffer.apply_completion(only)
        case _:
            buffer.start_completion(insert_common_part=True)


def _indentation(buffer: Buffer) -> int:
    """How much of it is before the cursor, if nothing else is."""
    before = buffer.document.current_line_before_cursor
    return 0 if before.strip() else len(before)


def _backspace(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    width = _indentation(buffer)
    if buffer.selection_state:
        buffer.cut_selection()
    else:
        buffer.delete_before_cursor(len(_STEP) if width and width % len(_STEP) == 0 else 1)


def _space(event: KeyPressEvent) -> None:
    """A pasted line brings its own indentation."""
    buffer, before = event.current_buffer, event.previous_key_sequence
    if before and before[-1].key in (Keys.Enter, Keys.ControlJ) and _next_key(event):
        buffer.delete_before_cursor(_indentation(buffer))
    buffer.insert_text(" ")


def _paste(event: KeyPressEvent) -> None:
    buffer, text = event.current_buffer, re.sub(r"\r\n?", "\n", event.data)
    if text[:1].isspace() or HEADER.match(text):
        buffer.delete_before_cursor(_indentation(buffer))
    buffer.insert_text(text)
