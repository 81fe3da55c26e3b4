"""The parts of each API's response that we rely on. The SDKs accept any shape, so the checking is done here."""

from typing import Final

from msgspec import Struct

_CUT_OFF: Final = {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}


class Answer(Struct, frozen=True):
    text: str
    tokens: tuple[int, int] | None  # read and written
    unfinished: str | None = None  # why, in the API's word

    @property
    def cut_off(self) -> bool:
        return self.unfinished in _CUT_OFF


class _Usage(Struct):
    input_tokens: int
    output_tokens: int
    # Anthropic counts these apart from `input_tokens`.
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None

    def counts(self) -> tuple[int, int]:
        cached = (self.cache_creation_input_tokens or 0) + (self.cache_read_input_tokens or 0)
        return self.input_tokens + cached, self.output_tokens


class _Block(Struct):
    type: str
    text: str | None = None


class Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage | None = None

    def answer(self) -> Answer:
        text = "\n".join(block.text or "" for block in self.content if block.type == "text")
        finished = self.stop_reason in (None, "end_turn", "stop_sequence")
        return Answer(text, self.usage.counts() if self.usage else None, None if finished else self.stop_reason)


class _Item(Struct):
    type: str
    content: list[_Block] | None = None


class _Incomplete(Struct):
    reason: str | None = None


class Response(Struct):
    output: list[_Item]
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    usage: _Usage | None = None

    def answer(self, limit: int | None) -> Answer:
        blocks = [block for item in self.output if item.type == "message" for block in item.content or ()]
        unfinished = "refusal" if any(block.type == "refusal" for block in blocks) else None
        if self.status not in (None, "completed"):
            unfinished = (self.incomplete_details.reason if self.incomplete_details else None) or self.status
        elif limit and self.usage and self.usage.output_tokens >= limit:
            # Some compatible servers, such as `transformers serve`, call a cut-off answer completed.
            unfinished = "max_output_tokens"
        text = "".join(block.text or "" for block in blocks if block.type == "output_text")
        return Answer(text, self.usage.counts() if self.usage else None, unfinished)


class _ChatMessage(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _ChatMessage
    finish_reason: str | None = None


class _ChatUsage(Struct):
    prompt_tokens: int
    completion_tokens: int


class ChatCompletion(Struct):
    choices: list[_Choice]
    usage: _ChatUsage | None = None

    def answer(self) -> Answer:
        tokens = (self.usage.prompt_tokens, self.usage.completion_tokens) if self.usage else None
        if not self.choices:
            return Answer("", tokens)
        message, reason = self.choices[0].message, self.choices[0].finish_reason
        # Compatible servers have their own words for a normal end, so it is the bad ends that are listed.
        stopped = reason in ("length", "content_filter", "tool_calls", "function_call", "error", "abort")
        return Answer(message.content or "", tokens, "refusal" if message.refusal else reason if stopped else None)
