"""The server as an editor sees it, through the protocol."""

import asyncio
import sys
from itertools import batched, count

import pytest
import pytest_lsp
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

from rattish_compiler.analysis import analyse
from rattish_grammar.spans import LINE_END
from tests.lsp.marks import HEADER, Marked

pytestmark = pytest.mark.asyncio(loop_scope="module")
SERVER = ClientServerConfig(server_command=[sys.executable, "-m", "rattish", "lsp"])
UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
NUMBERS = count()
CHILD = """\
Rattish: 1
Workflow:
  name: Child
  interface-version: 1
  inputs:
    size:
      schema: {"type": "integer"}
      default: 1
  outputs:
    double:
      from: input.size * 2
"""
CALL = "Node call:\n  type: workflow\n  workflow-path: {}\n  with:\n    {}: 2\n  to: end when node.call.output.{} > 0\n"
CALL += "Node end:\n  type: value\n"


async def initialize(client, root, encoding):
    capabilities = client_capabilities("visual-studio-code")
    capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
    result = await client.initialize_session(types.InitializeParams(capabilities, root_uri=root.as_uri()))
    assert result.capabilities.position_encoding == encoding
    client.root, client.encoding = root, encoding


@pytest_lsp.fixture(config=SERVER, scope="module")
async def client(lsp_client: LanguageClient, tmp_path_factory):
    await initialize(lsp_client, tmp_path_factory.mktemp("project"), "utf-16")
    yield
    await lsp_client.shutdown_session()


@pytest_lsp.fixture(config=SERVER, scope="module", params=UNITS)
async def counting_client(lsp_client: LanguageClient, tmp_path_factory, request):
    await initialize(lsp_client, tmp_path_factory.mktemp("project"), request.param)
    yield
    await lsp_client.shutdown_session()


class Tab:
    """An open document, with the client's own arithmetic for positions."""

    def __init__(self, client, source, uri=None, newline="\n"):
        self.client, self.marked, self.version = client, Marked(source, newline=newline), 1
        self.uri = uri or (client.root / f"{next(NUMBERS)}.rattish").as_uri()
        self.id = types.TextDocumentIdentifier(self.uri)
        item = types.TextDocumentItem(self.uri, "rattish", self.version, self.marked.text)
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def position(self, offset):
        *above, line = LINE_END.split(self.marked.text[:offset])
        codec, size = UNITS[self.client.encoding]
        return types.Position(len(above), len(line.encode(codec, "surrogatepass")) // size)

    @property
    def cursor(self):
        return self.position(self.marked.cursor)

    @property
    def ranges(self):
        return [types.Range(self.position(span.start), self.position(span.end)) for span in self.marked.ranges]

    def change(self, source):
        self.marked, self.version = Marked(source), self.version + 1
        change = types.TextDocumentContentChangeWholeDocument(self.marked.text)
        versioned = types.VersionedTextDocumentIdentifier(self.version, self.uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(versioned, [change]))

    def close(self):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.id))

    async def diagnostics(self, number):
        """Wait until this many are shown."""
        async with asyncio.timeout(60):
            while (shown := self.client.diagnostics.get(self.uri)) is None or len(shown) != number:
                await asyncio.sleep(0.01)
        return shown

    def complete(self):
        return self.client.text_document_completion_async(types.CompletionParams(self.id, self.cursor))

    def hover(self):
        return self.client.text_document_hover_async(types.HoverParams(self.id, self.cursor))

    def rename(self, name):
        return self.client.text_document_rename_async(types.RenameParams(self.id, self.cursor, name))

    def graph(self):
        return self.client.protocol.send_request_async("rattish/graph", {"textDocument": {"uri": self.uri}})


async def test_diagnostics_stand_on_the_exact_text_and_are_those_of_check(client):
    tab = Tab(
        client,
        """
        Node a:
          type: bash-command
          command: |
            echo {{«nobody»}}
          env: {"A": "\\t{{input.«nothing»}}"}
        """,
    )

    shown = await tab.diagnostics(2)

    assert [each.range for each in shown] == tab.ranges
    assert [each.code for each in shown] == [each.code for each in analyse(tab.marked.text).diagnostics]


async def test_diagnostics_follow_edits_and_go_on_close(client):
    tab = Tab(client, "Node a:\n  type: value\n")
    await tab.diagnostics(0)
    tab.change("Node a:\n  type: valu\n")
    await tab.diagnostics(1)
    tab.close()
    await tab.diagnostics(0)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
async def test_positions_in_each_encoding(counting_client, newline):
    # A rat is 1, 2 or 4 units long, and U+2028 ends no line.
    source = (
        "\ufeffRattish: 1\nWorkflow:\n\tname: a\u2028b\n"
        'Node «scan»:\n\ttype: value\n\tto: end when "🐀é\u2028🐀" == node.«sc‸an».status\nNode end:\n\ttype: value\n'
    )
    tab = Tab(counting_client, source, newline=newline)

    edit = await tab.rename("look")
    tokens = await counting_client.text_document_semantic_tokens_full_async(types.SemanticTokensParams(tab.id))

    assert [each.range for each in edit.changes[tab.uri]] == tab.ranges
    line, column, starts = 0, 0, {}
    for down, right, length, *_ in batched(tokens.data, 5, strict=True):
        line, column = line + down, right if down else column + right
        starts[line, column] = length
    assert [starts[each.start.line, each.start.character] for each in tab.ranges] == [4, 4]


@pytest.mark.parametrize("uri", ["untitled:Untitled-1", "file:///c%3A/My%20Flows/workflow.rattish"])
async def test_other_kinds_of_uri(client, uri):
    tab = Tab(client, "Node «a»:\n  type: value\nNode b:\n  type: valu\n  to: ‸a\n", uri)

    await tab.diagnostics(1)
    found = await client.text_document_definition_async(types.DefinitionParams(tab.id, tab.cursor))

    assert found == types.Location(uri, tab.ranges[0])


async def test_a_caller_follows_its_child_on_disk_and_in_the_editor(client):
    path = client.root / "followed.rattish"
    parent = Tab(client, CALL.format("«followed.rattish»", "size", "double"))
    await parent.diagnostics(1)

    path.write_text(CHILD)
    await parent.diagnostics(0)

    child = Tab(client, CHILD.replace("input.size", "input.«width»"), path.as_uri())
    [shown] = await parent.diagnostics(1)
    assert shown.range == parent.ranges[0]
    assert shown.related_information[0].location == types.Location(child.uri, child.ranges[0])

    child.close()
    await parent.diagnostics(0)


async def test_a_changed_python_file_is_noticed(client):
    (client.root / "tasks.py").write_text("def work(size): ...\n")
    tab = Tab(client, "Node a:\n  type: python-function\n  function: tasks.py:work\n")
    await tab.diagnostics(1)

    (client.root / "tasks.py").write_text("def work(): ...\n")

    await tab.diagnostics(0)


@pytest.mark.parametrize(("name", "line"), [("size", 8), ("double", 9)])
async def test_renaming_an_input_or_output_reaches_a_closed_caller(client, name, line):
    caller = client.root / f"calls-{name}.rattish"
    caller.write_text(HEADER + CALL.format(f"{name}.rattish", "size", "double"))
    child = Tab(client, CHILD.replace(f"    {name}:", f"    ‸{name}:"), (client.root / f"{name}.rattish").as_uri())

    edit = await child.rename("fresh")

    [change] = edit.changes[caller.as_uri()]
    start, end = change.range.start, change.range.end
    assert (start.line, caller.read_text().splitlines()[line][start.character : end.character]) == (line, name)


async def test_renaming_a_node_reaches_the_tests_beside_it(client):
    tests = Tab(client, "Rattish: 1\nTest t:\n  runs:\n    «a»: 1\n", (client.root / "pair.test.rattish").as_uri())
    await tests.diagnostics(1)
    workflow = Tab(client, "Node ‸a:\n  type: value\n", (client.root / "pair.rattish").as_uri())
    await tests.diagnostics(0)

    edit = await workflow.rename("b")

    assert list(edit.changes[tests.uri]) == [types.TextEdit(tests.ranges[0], "b")]


async def test_a_clash_is_refused_with_the_reason(client):
    tab = Tab(client, "Node ‸a:\n  type: value\nNode b:\n  type: value\n")

    with pytest.raises(JsonRpcException, match="`b` is taken"):
        await tab.rename("b")


async def test_completion_replaces_a_whole_hyphenated_word(client):
    tab = Tab(client, "Node a:\n  type: «bash-co‸»\n")

    [item] = [item for item in (await tab.complete()).items if item.label == "bash-command"]

    assert item.text_edit == types.TextEdit(tab.ranges[0], "bash-command\ncommand: $1")
    assert item.insert_text_format == types.InsertTextFormat.Snippet


async def test_a_quick_fix(client):
    tab = Tab(client, "Node a:\n  type: value\n  to: «reprot» # next«»\nNode report:\n  type: value\n")
    context = types.CodeActionContext(await tab.diagnostics(1))

    respell, add = await client.text_document_code_action_async(types.CodeActionParams(tab.id, tab.ranges[0], context))

    assert list(respell.edit.changes[tab.uri]) == [types.TextEdit(tab.ranges[0], "report")]
    assert list(add.edit.changes[tab.uri]) == [types.TextEdit(tab.ranges[1], "\n\nNode reprot:\n  type: ")]


async def test_formatting_leaves_broken_text_alone(client):
    tab = Tab(client, "«Rattish:   1\nWorkflow:\n\tname: 🐀»")
    params = types.DocumentFormattingParams(tab.id, types.FormattingOptions(8, insert_spaces=False))

    [edit] = await client.text_document_formatting_async(params)
    assert edit == types.TextEdit(tab.ranges[0], "Rattish: 1\n\nWorkflow:\n  name: 🐀\n")

    tab.change("Rattish:   1\nWorkflow:\n   name: x")
    assert not await client.text_document_formatting_async(params)


async def test_workspace_symbols_cover_closed_files(client):
    (client.root / "closed.rattish").write_text(f"{HEADER}Node gnaw-cable:\n  type: value\n")

    [found] = await client.workspace_symbol_async(types.WorkspaceSymbolParams("GnawC"))

    assert (found.name, found.location.uri) == ("gnaw-cable", (client.root / "closed.rattish").as_uri())


async def test_the_graph_is_drawn_while_the_file_is_valid(client):
    tab = Tab(client, "Node a:\n  type: value\n")
    assert 'data-node="a"' in (await tab.graph()).svg

    tab.change("Node a:\n  type: valu\n")
    assert (await tab.graph()).svg is None


async def test_a_burst_of_typing_ends_in_the_last_text(client):
    tab = Tab(client, "")
    hovers, completions = [], []
    for length in range(1, 30):
        tab.change(f"Node {'a' * length}‸:\n  type: value\n  to: nowhere\n" + "  what: 1\n" * (length == 29))
        hovers.append(asyncio.ensure_future(tab.hover()))
        completions.append(asyncio.ensure_future(tab.complete()))
        await asyncio.sleep(0)

    await tab.diagnostics(2)

    await asyncio.gather(*completions)
    # An answer is about the text that it was asked of, or is withheld.
    for length, answer in enumerate(await asyncio.gather(*hovers, return_exceptions=True), 1):
        is_withheld = getattr(answer, "code", None) == types.LSPErrorCodes.ContentModified
        assert is_withheld or f"Node {'a' * length}:" in answer.contents.value


async def test_odd_requests_get_empty_answers(client):
    tab = Tab(client, "Node a:\n  type: fail\n  message: \ud83d\0‸", "file:///no%00such.rattish")
    far, unopened = types.Position(10_000, 10_000), types.TextDocumentIdentifier("file:///unopened.rattish")

    assert await tab.hover() is None
    assert await client.text_document_hover_async(types.HoverParams(tab.id, far)) is None
    assert await client.text_document_hover_async(types.HoverParams(unopened, far)) is None
