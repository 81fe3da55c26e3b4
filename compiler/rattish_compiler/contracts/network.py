"""Contracts of the nodes that reach beyond the run: servers, people and the desktop."""

from typing import Annotated, Any, Literal, TypedDict

from msgspec import Meta

from rattish_compiler.contracts.declare import Config, Duration, PathText, Positive, Schema, Text, about, node_type

Status = Annotated[int, Meta(ge=100, le=599)]
Statuses = Annotated[tuple[Status, ...], Meta(min_length=1)]
Scalar = str | int | float | bool | None
Allowlist = Annotated[
    tuple[Text, ...],
    about("Hosts, `*.domain` patterns, addresses or ranges that may be reached although they aren't public."),
]
Headers = Annotated[
    dict[str, Scalar], about("Request headers. One whose value is null is left out.", port="also", place="header")
]
OutputSchema = Annotated[Schema | None, about("A JSON Schema that the answer must fit.", excludes="output-schema-path")]
OutputSchemaPath = Annotated[
    PathText | None, about("A file in the project that holds the output schema.", literal=True)
]
Sandbox = Annotated[Literal["on", "off"], about("Whether a local program is confined to its working folder.")]
Host = Annotated[str, Meta(pattern=r"^(\*\.)?[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$")]
Network = Annotated[
    Literal["any", "none"] | tuple[Host, ...],
    about("What a confined program may reach: `any`, `none`, or a list of hosts.", literal=True),
]


class Resend(Config):
    """When a request is sent again within one attempt of the node."""

    attempts: Annotated[Positive, about("How many times the request may be sent in all.")] = 1
    backoff: Annotated[Duration, about("The wait before it is sent again.")] = 0.0
    retry_on_statuses: Annotated[
        tuple[Status, ...], about("Statuses that cause another try, as connection errors and timeouts always do.")
    ] = ()


Resending = Annotated[Resend | None, about("When to send the request again. Use this or `retry-count`, not both.")]


class HttpRequestOutput(TypedDict):
    status: Annotated[int, about("The response's status code.")]
    attempts: Annotated[int, about("How many times the request was sent.")]
    headers: Annotated[dict[str, str], about("The response's headers, with names in lower case.")]
    body: Annotated[str, about("The response as text.")]
    url: Annotated[str, about("The address that was called, with its parameters.")]
    method: Annotated[str, about("The method, in upper case.")]
    json: Annotated[Any, about("The response parsed as JSON, or null.")]
    value: Annotated[Any, about("The parsed response in mode `json`, null in mode `none`, otherwise the text.")]
    selected: Annotated[dict[str, Any], about("The values that `output-mapping` picked.")]


@node_type("http-request", output=HttpRequestOutput)
class HttpRequest(Config):
    """Make one HTTP call. Redirects are not followed."""

    url: Annotated[Text, about("The http or https address to call.", port="also", place="url")]
    method: Annotated[Text, about("The request's method.")] = "GET"
    headers: Headers = {}
    params: Annotated[
        dict[str, Scalar], about("Parameters to add to the query. One whose value is null is left out.", port="also")
    ] = {}
    json: Annotated[Any, about("A value to send as JSON.", port="also", excludes="body")] = None
    body: Annotated[str | None, about("Text to send as it is.", port="also")] = None
    request_timeout: Annotated[Duration, about("The time allowed for one request and its whole response.")] = 30.0
    retry: Resending = None
    network_allowlist: Allowlist = ()
    expected_statuses: Annotated[Statuses, about("The statuses that count as success; by default, any 2xx.")] = ()
    response_mode: Annotated[
        Literal["auto", "json", "text", "none"],
        about("How to read the response: `auto` tries JSON, `json` insists on it, `text` and `none` don't parse."),
    ] = "auto"
    output_mapping: Annotated[
        dict[str, Text], about("Names for parts of the response, by dotted paths such as `json.items.0.id`.")
    ] = {}
    secret_fields: Annotated[
        tuple[str, ...], about("Names of headers, parameters or JSON members to mask in failures and in `url`.")
    ] = ()


class ReadWebPageOutput(TypedDict):
    title: Annotated[str, about("The page's title.")]
    description: Annotated[str, about("The page's own summary of itself.")]
    text: Annotated[str, about("The main text, without menus and footers.")]
    final_url: Annotated[str, about("The page's address after redirects.")]
    links: Annotated[list[str], about("The page's distinct http and https links, absolute and without fragments.")]
    truncated: Annotated[bool, about("Whether the text was cut short.")]
    likely_needs_javascript: Annotated[bool, about("Whether the page seems to be filled in by scripts.")]
    rendered: Annotated[bool, about("Whether a browser drew the page, which is never so here.")]


@node_type("read-web-page", output=ReadWebPageOutput)
class ReadWebPage(Config):
    """Fetch a web page and extract its readable text and its links."""

    url: Annotated[Text, about("The page's address.", port="also", place="url")]
    max_chars: Annotated[int, Meta(ge=1, le=1_000_000), about("The most text to keep, in characters.")] = 20_000
    format: Annotated[Literal["markdown", "text"], about("The form of the extracted text.")] = "markdown"
    request_timeout: Annotated[Duration, about("The time allowed for the whole fetch.", units=("ms", "s", "m"))] = 30.0
    render: Annotated[
        Literal["never", "auto", "always"],
        about("Whether to use a browser. `auto` keeps the plain page, and `always` is checked but not run."),
    ] = "never"
    network_allowlist: Allowlist = ()


class NotificationOutput(TypedDict):
    sent: Annotated[bool, about("Always true, since a message that can't be sent fails the node.")]
    title: Annotated[str, about("The message's title.")]
    body: Annotated[str, about("The message's text.")]
    channel: Annotated[str, about("The channel that carried it.")]
    urgency: Annotated[str, about("Its urgency.")]


@node_type("notification", output=NotificationOutput)
class Notification(Config):
    """Send one message to the desktop, a chat, a webhook or a mailbox."""

    title: Annotated[str, about("The title, or an email's subject.", port="also")] = "Rattish notification"
    body: Annotated[str, about("The message's text.", port="also")] = ""
    channel: Annotated[
        Literal["desktop", "slack", "teams", "webhook", "email", "phone"],
        about("Where the message goes. `phone` is checked but not run.", port="also"),
    ] = "desktop"
    urgency: Annotated[Literal["low", "normal", "critical"], about("How pressing it is.", port="also")] = "normal"
    webhook_url: Annotated[
        str | None, about("The address to post to, for `slack`, `teams` and `webhook`.", port="also", place="url")
    ] = None
    headers: Headers = {}
    payload: Annotated[Any, about("JSON to post in place of the channel's usual message.", port="also")] = None
    email_from: Annotated[str | None, about("The sender's address.", port="also")] = None
    email_to: Annotated[tuple[str, ...], about("The recipients' addresses.", port="also")] = ()
    smtp_host: Annotated[str | None, about("The mail server.", port="also")] = None
    smtp_port: Annotated[
        int, Meta(ge=1, le=65535), about("The mail server's port. On 465, TLS is used from the start.", port="also")
    ] = 587
    smtp_username: Annotated[str | None, about("The name to sign in with.", port="also")] = None
    smtp_password: Annotated[str | None, about("The password, which is never sent without TLS.", port="also")] = None
    smtp_starttls: Annotated[bool, about("Whether to switch to TLS before sending.", port="also")] = True
    request_timeout: Annotated[Duration, about("The time allowed for one try.")] = 30.0
    expected_statuses: Annotated[Statuses, about("A webhook's statuses that mean success; by default, any 2xx.")] = ()
    retry: Resending = None
    network_allowlist: Allowlist = ()


@node_type("mcp-tool", output=Any)
class McpTool(Config):
    """Call one tool of an MCP server. The output is its structured result, or else its text."""

    server: Annotated[
        str,
        Meta(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$"),
        about("The server's name in the user's settings file.", literal=True),
    ]
    tool: Annotated[str, Meta(min_length=1, max_length=256), about("The tool to call.")]
    arguments: Annotated[
        dict[str, Any] | str, about("The tool's arguments: an object, or text that holds one.", port="also")
    ] = {}
    output_schema: OutputSchema = None
    output_schema_path: OutputSchemaPath = None
    working_dir: Annotated[PathText, about("The folder that a local server runs in, and may write to.")] = "."
    call_timeout: Annotated[
        Duration, about("The time allowed for connecting and calling.", units=("ms", "s", "m", "h"))
    ] = 60.0
    sandbox: Sandbox = "on"
    network: Network = ()


class ApprovalGateOutput(TypedDict):
    decision: Annotated[Literal["approved", "rejected", "timeout"], about("How the request ended.")]
    approved: Annotated[bool, about("Whether it was approved.")]
    decided_by: Annotated[str, about("The name of who answered, or `rattish` if nobody did.")]
    notes: Annotated[str, about("The notes that came with the answer.")]
    message: Annotated[str, about("The question as it was put.")]
    reply: Annotated[str, about("The person's written reply.")]
    subject: Annotated[str | None, about("What the question was about.")]
    choice: Annotated[str | None, about("The option that was picked, if the gate has options.")]


Label = Annotated[str, Meta(min_length=1, max_length=60)]


@node_type("approval-gate", output=ApprovalGateOutput)
class ApprovalGate(Config):
    """Wait for a person's decision, given on the terminal or with `rattish approve`."""

    message: Annotated[str, about("The question to put.", port="also")]
    subject: Annotated[str | None, about("What the question is about.", port="also")] = None
    decision_timeout: Annotated[Duration | None, about("How long to wait; by default, for ever.")] = None
    timeout_decision: Annotated[Literal["timeout", "reject"], about("The decision if nobody answers.")] = "timeout"
    approvers: Annotated[tuple[str, ...], about("The names that may answer; by default, anyone.")] = ()
    notify: Annotated[bool, about("Whether to announce the question on the desktop.")] = False
    notification_title: Annotated[str, about("The title of that announcement.")] = "Rattish approval needed"
    options: Annotated[
        tuple[Label, ...], Meta(min_length=2, max_length=8), about("Answers to pick from, in place of yes and no.")
    ] = ()
    reject_options: Annotated[tuple[Label, ...], about("The options that count as a refusal.")] = ()
    reply: Annotated[Literal["none", "optional", "required"], about("Whether a written reply is wanted.")] = "none"


class OpenResourceOutput(TypedDict):
    target: Annotated[str, about("What was opened; a file or folder by its absolute path.")]
    resource_type: Annotated[Literal["file", "folder", "url", "app"], about("What it turned out to be.")]


@node_type("open-resource", output=OpenResourceOutput)
class OpenResource(Config):
    """Open a file, folder or address on the desktop, or start a program."""

    target: Annotated[Text, about("The file, folder, address or program.")]
    resource_type: Annotated[
        Literal["auto", "file", "folder", "url", "app"], about("What the target is. `auto` never means a program.")
    ] = "auto"
    args: Annotated[tuple[str, ...], about("The program's arguments, for `app`.")] = ()
