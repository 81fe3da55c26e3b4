"""The analysis of a `*.test.rattish` file, which `analyse` gives for a path with that ending."""

from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from rattish_compiler.analysis import Analysis, Cache, analyse, decode, is_test_file
from rattish_compiler.contracts.fields import fields_of
from rattish_compiler.diagnostics.codes.declarations import DUPLICATE_IDENTIFIER
from rattish_compiler.diagnostics.codes.syntax import EXPECTED_TOKEN, UNEXPECTED_DECLARATION, from_problem
from rattish_compiler.diagnostics.codes.testing import TEST_WORKFLOW_UNRESOLVED
from rattish_compiler.diagnostics.model import Diagnostic, Related
from rattish_compiler.fixes import with_line_ends
from rattish_compiler.lowering.blocks import Block, read_block
from rattish_compiler.lowering.notes import Notes
from rattish_compiler.lowering.workflow import check_version
from rattish_compiler.project import Project, Reader
from rattish_compiler.symbols import FileLink
from rattish_compiler.testing.cases import Case
from rattish_compiler.testing.data import Data
from rattish_compiler.testing.fields import TestFields
from rattish_compiler.testing.lowering import lower_test
from rattish_compiler.testing.subject import Subject
from rattish_compiler.types import STRING
from rattish_grammar.parser import parse
from rattish_grammar.spans import Span
from rattish_grammar.tree import Declaration, Name


class CheckedTest(Struct):
    declaration: Declaration
    notes: Notes  # its occurrences are uses of the names in `workflow`
    workflow: Analysis | None = None  # there even if it has errors, but then nothing else is checked
    in_children: list[tuple[Span, str]] = []  # where the names are instead those of a child, with its key in the graph
    case: Case | None = None  # fit to run only if the whole file is `ok`


class TestFileAnalysis(Analysis):
    """It has no graph, and an empty model. Errors in a tested workflow count as its own."""

    def __init__(self, text: str, path: Path, read: Reader, cache: Cache | None) -> None:
        self.path: Path = path
        self.text = text
        self.folder = path.parent
        self.document = cache.parser.parse(text) if cache else parse(text)
        self.model = analyse("", read=read).model
        self.child_paths = {}
        self._project, self._read, self._cache = Project(path.parent, read), read, cache
        self._workflows: dict[Path, Analysis] = {}

        notes = Notes()
        self.tests = [self._check(each) for each in self._declarations(notes)]
        own = [*notes.diagnostics, *(each for test in self.tests for each in test.notes.diagnostics)]
        self.diagnostics = with_line_ends(sorted(own, key=lambda each: each.span.start), text)
        self.dependencies = self._project.dependencies
        for file, workflow in self._workflows.items():
            errors = (each for each in workflow.diagnostics if each.severity == "error")
            self.diagnostics += [replace(each, file=each.file or file) for each in errors]
            self.dependencies |= workflow.dependencies

    @cached_property
    def graph(self) -> None:
        return None

    def text_of(self, file: Path | None) -> str:
        if file in self._workflows:
            return self._workflows[file].text
        owner = next((each for each in self._workflows.values() if file in each.dependencies), None)
        return owner.text_of(file) if owner else self.text

    def _declarations(self, notes: Notes) -> list[Declaration]:
        document = self.document
        tests = [each for each in document.declarations if each.kind == "test"]
        if stray := next((each for each in document.declarations if each.kind != "test"), None):
            message = f"A `.test.rattish` file holds only tests, so `{stray.keyword.text}` doesn't belong here."
            notes.report(UNEXPECTED_DECLARATION.at(stray.keyword.span, message, hint="Write `Test name:`."))
        problems = list(document.problems)
        if stray or not tests:
            # The parser takes such a file for a workflow. It is refused here, in other words.
            problems = [each for each in problems if "`Workflow:`" not in each.message]
        notes.report_all(map(from_problem, problems))
        if not tests and not notes.diagnostics:
            message = "This file has no tests. After `Rattish: 1`, each one starts with `Test name:`."
            notes.report(EXPECTED_TOKEN.at(Span(len(self.text), len(self.text)), message))
        check_version(document, notes)

        first: dict[str, Name] = {}
        for name in (test.name for test in tests if test.name):
            if first.setdefault(name.key, name) is not name:
                related = [Related(first[name.key].span, "first declared here")]
                message = f"There is already a test named `{name.text}`."
                notes.report(DUPLICATE_IDENTIFIER.at(name.span, message, related=related))
        return tests

    def _check(self, declaration: Declaration) -> CheckedTest:
        test = CheckedTest(declaration, Notes())
        name = declaration.name or declaration.keyword
        block = read_block(
            declaration.fields, fields_of(TestFields), test.notes, "A test", is_broken=declaration.broken
        )
        test.workflow = workflow = self._workflow_of(block, name, test.notes)
        if workflow and workflow.graph and workflow.path:
            subject = Subject(workflow, workflow.graph, test.notes, test.in_children)
            test.case = lower_test(name, block, workflow.path, subject)
        return test

    def _workflow_of(self, block: Block, name: Name, notes: Notes) -> Analysis | None:
        value = block.value("workflow")
        if value is None and "workflow" in block.misspelt:
            return None
        span, hint = (value.span, None) if value else (name.span, "Name the workflow, as in `workflow: main.rattish`.")
        stem, _, suffix = self.path.name.rsplit(".", 2)
        written = Data(notes).read(value, STRING, "`workflow`") if value else f"{stem}.{suffix}"
        if written is None:
            return None
        file = self._project.locate(written)
        if value:
            notes.links.append(FileLink(span, file))
        if is_test_file(file):
            notes.report(TEST_WORKFLOW_UNRESOLVED.at(span, f"`{written}` holds tests, not a workflow."))
            return None
        try:
            return self._load(file)
        except OSError as error:
            if value or not block.is_broken:
                message = f"`{written}` can't be read: {error.strerror or error}."
                notes.report(TEST_WORKFLOW_UNRESOLVED.at(span, message, hint=hint))
            return None

    def _load(self, file: Path) -> Analysis:
        if file not in self._workflows:
            text, problem = decode(self._project.read(file))
            cache = self._cache and self._cache.children.setdefault(file, Cache())
            analysis = self._workflows[file] = analyse(text, file, read=self._read, cache=cache)
            undecodable: list[Diagnostic] = [problem] if problem else []
            analysis.diagnostics = undecodable or analysis.diagnostics
        return self._workflows[file]
