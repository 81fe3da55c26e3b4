"""The sources that a loop takes its items from. The fields that all of them share belong to the loop."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta

from rattish_compiler.contracts.declare import Config, Count, PathText, Text, about, source_type
from rattish_compiler.shell.plan import Script

type ColumnType = Literal["string", "integer", "number", "boolean", "date"]

# Written like a binding: a JSON list, or an expression that gives one.
ListExpression = Annotated[list[Any], Meta(extra={"form": "expression"})]


class Numbered(TypedDict):
    index: Annotated[int, about("The item's position, from 0.")]


@source_type("count", item=Numbered)
class CountSource(Config):
    """Gives a fixed number of items."""

    count: Annotated[Count, about("How many items.")] = 1


@source_type("infinite", item=Numbered)
class InfiniteSource(Config):
    """Gives items until a condition, a limit or a break ends the loop."""


class ListItem(Numbered):
    item: Annotated[Any, about("The member of the list.")]


@source_type("list", item=ListItem, addition=True)
class ListSource(Config):
    """Gives each member of a list."""

    items: Annotated[ListExpression, about("A list, or an expression that gives one.")]


@source_type("matrix", item=Numbered, addition=True)
class MatrixSource(Config):
    """Gives every combination of several lists, the last changing fastest."""

    axes: Annotated[
        dict[str, ListExpression],
        Meta(min_length=1),
        about("For each field of an item, a list or an expression that gives one."),
    ]


class LineItem(Numbered):
    line: Annotated[str, about("The line, without its line end.")]


@source_type("lines", item=LineItem, addition=True)
class LinesSource(Config):
    """Gives the lines of a file or of a command's output as they arrive, but for blank ones."""

    path: Annotated[PathText | None, about("The file to read; `-` is standard input.", excludes="command")] = None
    command: Annotated[Script | None, about("A bash command whose output is read.", place="shell")] = None
    encoding: Annotated[Text, about("The text's encoding, unless a byte-order mark names one.")] = "utf-8"


class FileItem(Numbered):
    path: Annotated[str, about("The file's absolute path.")]
    name: Annotated[str, about("The file's name, with its extension.")]
    directory: Annotated[str, about("The absolute path of the file's folder.")]
    relative_path: Annotated[str, about("The file's path from the source's folder.", addition=True)]
    stem: Annotated[str, about("The file's name without its last extension.", addition=True)]
    extension: Annotated[str, about("The last extension with its dot, or empty.", addition=True)]
    size: Annotated[int, about("The file's size in bytes.", addition=True)]
    file_content: NotRequired[Annotated[str, about("The file's text. It needs `include-content: true`.")]]


@source_type("directory", item=FileItem)
class DirectorySource(Config):
    """Gives the files of a folder, sorted by path. With a `glob` that ends in `/`, it gives folders."""

    path: Annotated[PathText, about("The folder.")]
    glob: Annotated[Text, about("Which files: `*` stays in one folder, `**` descends, `{a,b}` is either.")] = "*"
    exclude: Annotated[list[Text], about("Globs for the relative paths to leave out.", addition=True)] = []
    include_content: Annotated[bool, about("Whether each item has the file's text as `file_content`.")] = False

    @property
    def gives_folders(self) -> bool:
        return self.glob.endswith("/")


@source_type("tabular", item=Numbered)
class TabularSource(Config):
    """Gives the rows of a table, with a field for each column."""

    path: Annotated[PathText, about("A `.csv`, `.tsv`, `.jsonl` or `.xlsx` file.")]
    sheet: Annotated[Text | None, about("The sheet of a workbook; by default the first.", addition=True)] = None
    encoding: Annotated[Text, about("The text's encoding, unless a byte-order mark names one.", addition=True)] = (
        "utf-8"
    )
    columns: Annotated[
        dict[str, ColumnType], about("The columns to convert from text, each with its type.", addition=True)
    ] = {}


class EventItem(Numbered):
    event_json: Annotated[str, about("The whole event as JSON text, with its keys sorted.")]
    file_content: NotRequired[
        Annotated[str, about("The text of the file at the event's `path`. It needs `include-content: true`.")]
    ]


@source_type("trigger-events", item=EventItem)
class TriggerEventsSource(Config):
    """Gives the events that the run was started with, each with its own fields."""

    include_content: Annotated[bool, about("Whether an event that names a file has its text as `file_content`.")] = (
        False
    )
