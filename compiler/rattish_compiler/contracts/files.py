"""The nodes that read, write, move and describe files."""

from typing import Annotated, Any, Literal, TypedDict

from rattish_compiler.contracts.declare import Config, PathText, Text, about, node_type

type PathKind = Literal["file", "directory", "symlink"]

_Encoding = Annotated[Text, about("The text's encoding, by its Python name.")]
_CreateDirs = Annotated[bool, about("Whether missing folders are made.")]
_Overwrite = Annotated[bool, about("Whether what is already there may be replaced.")]
_WrittenPath = Annotated[str, about("The absolute path of the file written.")]


class FileNames(TypedDict):
    path: Annotated[str, about("The file's absolute path.")]
    file_name: Annotated[str, about("The file's name, with its extension.")]
    file_stem: Annotated[str, about("The file's name without its last extension.")]
    file_extension: Annotated[str, about("The last extension with its dot, or empty.")]
    directory: Annotated[str, about("The absolute path of the file's folder.")]


class ReadFileOutput(FileNames):
    content: Annotated[str, about("The file's text, with LF line ends.")]


@node_type("read-file", output=ReadFileOutput, effects=False)
class ReadFile(Config):
    """Reads a text file."""

    path: Annotated[PathText, about("The file to read.")]
    encoding: _Encoding = "utf-8"
    errors: Annotated[Text, about("What becomes of bytes that don't decode: `strict`, `replace` or `ignore`.")] = (
        "strict"
    )


class WriteFileOutput(TypedDict):
    path: _WrittenPath
    action: Annotated[Literal["created", "replaced", "appended"], about("What happened to the file.")]
    bytes_written: Annotated[int, about("How many bytes were written.")]
    characters_written: Annotated[int, about("How many characters were written.")]


@node_type("write-file", output=WriteFileOutput)
class WriteFile(Config):
    """Writes text to a file, in place of its content or after it."""

    path: Annotated[PathText, about("The file to write.")]
    content: Annotated[str, about("The text. No newline is added.")] = ""
    stdin: Annotated[str | None, about("Text that takes the place of `content`.", port="only")] = None
    encoding: _Encoding = "utf-8"
    create_dirs: _CreateDirs = True
    overwrite: _Overwrite = True
    append: Annotated[bool, about("Whether the text is added to the file's end.")] = False


class PromptFileOutput(TypedDict):
    path: _WrittenPath
    content: Annotated[str, about("The filled template.")]
    prompt: Annotated[str, about("The same as `content`.")]
    inputs: Annotated[dict[str, Any], about("The values that the template could use.")]


@node_type("prompt-file", output=PromptFileOutput)
class PromptFile(Config):
    """Fills a template and saves the result."""

    output_path: Annotated[PathText, about("The file to write.")]
    template: Annotated[str, about("The text to fill.", excludes="template-path")] = ""
    template_path: Annotated[PathText | None, about("A file that holds the text to fill.")] = None
    variables: Annotated[dict[str, str], about("Values for the template. A local of the same name wins.")] = {}
    encoding: _Encoding = "utf-8"
    create_dirs: _CreateDirs = True
    overwrite: _Overwrite = True


class TransferOutput(TypedDict):
    source_path: Annotated[str, about("The absolute path that it came from.")]
    destination_path: Annotated[str, about("The absolute path that it has now.")]
    source_name: Annotated[str, about("The last part of the source's path.")]
    destination_name: Annotated[str, about("The last part of the destination's path.")]
    destination_directory: Annotated[str, about("The absolute path of the destination's folder.")]
    path_kind: Annotated[PathKind, about("What the source was.")]


class Transfer(Config):
    source_path: Annotated[PathText, about("The file, folder or link.")]
    destination_path: Annotated[PathText, about("Its whole new path, not a folder to put it in.")]
    create_dirs: _CreateDirs = True
    overwrite: _Overwrite = False


@node_type("copy-file", output=TransferOutput)
class CopyFile(Transfer):
    """Copies a file, a folder with all that is in it, or a link."""


@node_type("move-file", output=TransferOutput)
class MoveFile(Transfer):
    """Moves or renames a file, a folder or a link."""


class DeleteFileOutput(TypedDict):
    path: Annotated[str, about("The absolute path that was cleared.")]
    path_kind: Annotated[Literal["file", "directory", "symlink", "missing"], about("What was there.")]
    disposition: Annotated[Literal["trashed", "deleted", "missing"], about("What became of it.")]
    trash_path: Annotated[str | None, about("Where it is in the trash, or null.")]


@node_type("delete-file", output=DeleteFileOutput)
class DeleteFile(Config):
    """Removes a file, a folder or a link (not what the link points to)."""

    path: Annotated[PathText, about("What to remove.")]
    use_trash: Annotated[bool, about("Whether it is moved to Rattish's trash rather than deleted for good.")] = True
    recursive: Annotated[bool, about("Whether a folder may be removed with all that is in it.")] = False
    missing_ok: Annotated[bool, about("Whether it is fine that nothing is there.")] = False


class FileOutput(FileNames):
    file_path: Annotated[str, about("The same as `path`.")]
    parent_path: Annotated[str, about("The same as `directory`.")]


@node_type("file", output=FileOutput, effects=False)
class File(Config):
    """Checks that a file exists, and gives the parts of its path."""

    path: Annotated[PathText, about("The file.")]


class FolderOutput(TypedDict):
    path: Annotated[str, about("The folder's absolute path.")]
    folder_path: Annotated[str, about("The same as `path`.")]
    directory: Annotated[str, about("The same as `path`.")]
    folder_name: Annotated[str, about("The folder's name.")]
    parent_path: Annotated[str, about("The absolute path of the folder that holds it.")]


@node_type("folder", output=FolderOutput, effects=False)
class Folder(Config):
    """Checks that a folder exists, and gives the parts of its path."""

    path: Annotated[PathText, about("The folder.")]


class WriteTableOutput(TypedDict):
    path: _WrittenPath
    rows_written: Annotated[int, about("How many rows were written, without the header.")]
    columns: Annotated[list[str], about("The names of the columns, in order.")]


@node_type("write-table", output=WriteTableOutput, addition=True)
class WriteTable(Config):
    """Writes a list of objects as a table, in which no text becomes a formula."""

    path: Annotated[PathText, about("A `.csv`, `.tsv`, `.jsonl` or `.xlsx` file.")]
    rows: Annotated[list[dict[str, Any]], about("The rows, each an object.", port="also")]
    columns: Annotated[list[Text] | None, about("The columns to write, in order; by default all.")] = None
    create_dirs: _CreateDirs = True
    overwrite: _Overwrite = True
