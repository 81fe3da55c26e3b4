// Runs inside the graph's web view.
export type ToPage = { svg?: string; notice?: string };
export type FromPage = { kind: "ready" } | { kind: "reveal"; node: string };

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

const editor = acquireVsCodeApi();
const drawing = document.getElementById("drawing") as HTMLElement;
const notice = document.getElementById("notice") as HTMLElement;
const size = document.getElementById("size") as HTMLElement;

window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  notice.hidden = !data.notice;
  notice.textContent = data.notice ?? "";
  // The last good picture stays, dimmed, so that it doesn't flicker away in the middle of each edit.
  drawing.classList.toggle("stale", !data.svg);
  if (!data.svg) return;
  drawing.innerHTML = data.svg;
  for (const node of drawing.querySelectorAll("[data-node]")) node.setAttribute("tabindex", "0");
});

function reveal({ target }: Event): void {
  const node = (target as Element).closest("[data-node]")?.getAttribute("data-node");
  if (node) editor.postMessage({ kind: "reveal", node });
}

drawing.addEventListener("click", reveal);
drawing.addEventListener("keydown", (event) => event.key === "Enter" && reveal(event));
size.addEventListener("click", () => {
  size.ariaPressed = String(drawing.classList.toggle("actual-size"));
});
editor.postMessage({ kind: "ready" });
