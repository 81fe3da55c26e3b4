import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

const read = (address: string) => readFileSync(new URL(address, import.meta.url));
await oniguruma.loadWASM(read(import.meta.resolve("vscode-oniguruma/release/onig.wasm")));

// VS Code brings the real shell grammar. Like it, this one leaves a quote open past the end of its line.
const shell = JSON.stringify({ scopeName: "source.shell", patterns: [{ begin: "'", end: "'", name: "string.shell" }] });
const rattish = read("../syntaxes/rattish.tmLanguage.json").toString();
const grammar = await new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async (scope) => textmate.parseRawGrammar(scope === "source.shell" ? shell : rattish, "grammar.json"),
}).loadGrammar("source.rattish");

/** The scopes of the character after the ‸. */
function scopesAt(source: string): string {
  const lines = source.slice(0, source.indexOf("‸")).split("\n");
  const column = lines.at(-1)?.length ?? 0;
  let result: textmate.ITokenizeLineResult | undefined;
  for (const line of source.replace("‸", "").split("\n").slice(0, lines.length)) {
    result = grammar?.tokenizeLine(line, result?.ruleStack ?? null);
  }
  return result?.tokens.find((token) => token.endIndex > column)?.scopes.at(-1) ?? "";
}

for (const [source, scope] of [
  ["Node ‸count-words:", "entity.name.function"],
  ["  type: ‸loop", "entity.name.type"],
  ["  timeout: ‸1h30m # long", "constant.numeric"],
  ["  path: notes ‸# where", "comment"],
  ['  message: say "a ‸# b"', "string.unquoted"],
  ["  message: ‸3 blind mice", "string.unquoted"],
  ["  command: ‸echo hi", "entity.name.function.call.shell"],
  ["  command: echo ‸'hi'", "string.shell"],
  ["  command: echo '{{‸name}}'", "variable.other"],
  ["  command: |\n    echo a\n\n    ‸echo b", "meta.embedded.block.shellscript"],
  ["  command: |\n    echo 'unclosed\n  ‸timeout: 1s", "support.type.property-name"],
  ["  command: echo 'unclosed\n  ‸timeout: 1s", "support.type.property-name"],
  ["  content: |\n    ‸# not a comment", "string.unquoted.block"],
  ["  to:\n    - ‸next when failed", "entity.name.function"],
  ["  to: next ‸when failed", "keyword.control"],
  ["  with:\n    total: ‸sum(node.each.result.words)", "support.function"],
  ["  until: state.n > 1 ‸and state.m > 1", "keyword.operator"],
  ['  schema: {\n"type": ‸"integer"}', "string.quoted"],
  ['  schema: {"type":\n‸Node next:', "keyword.control"],
] as const) {
  test(`${JSON.stringify(source)} is ${scope}`, () => assert.match(scopesAt(source), new RegExp(`^${scope}`)));
}
