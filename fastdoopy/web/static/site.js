// Adds comforts to pages that work without it: live progress, local times and fitted reports.

const REFRESH_INTERVAL = 1000; // milliseconds
const TIME_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = TIME_FORMAT.format(new Date(time.dateTime));
  }
}

// Fetches the page again, and replaces its live parts. If its state has changed, all is replaced.
export async function refresh() {
  const response = await fetch(location.href).catch(() => null);
  if (!response || response.status >= 500) return; // the server may be restarting
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const stateOf = (page) => page.querySelector("main")?.dataset.state;
  if (stateOf(fresh) !== stateOf(document)) return location.reload();
  showLocalTimes(fresh);
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (!next || next.isEqualNode(part)) continue;
    const focused = part.contains(document.activeElement) ? document.activeElement : null;
    if (focused?.matches("input")) continue;
    part.replaceWith(next);
    if (focused) [...next.querySelectorAll("a")].find((link) => link.href === focused.href)?.focus();
  }
}

async function keepRefreshing() {
  try {
    if (!document.hidden && document.querySelector("[data-busy]")) await refresh();
  } finally {
    setTimeout(keepRefreshing, REFRESH_INTERVAL);
  }
}

function fitToReport(frame) {
  const body = frame.contentDocument?.body;
  if (!body) return;
  const fit = () => (frame.style.height = `${body.parentElement.offsetHeight + 1}px`);
  new ResizeObserver(fit).observe(body);
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

showLocalTimes(document);
setTimeout(keepRefreshing, REFRESH_INTERVAL / 2);

for (const frame of document.querySelectorAll("iframe")) {
  frame.addEventListener("load", () => fitToReport(frame));
  if (frame.contentDocument?.URL !== "about:blank") fitToReport(frame);
}

for (const input of document.querySelectorAll("input[data-largest]")) {
  input.addEventListener("change", () => {
    const isTooLarge = input.files[0]?.size > Number(input.dataset.largest);
    input.setCustomValidity(isTooLarge ? "This file is too large. Compress it with gzip." : "");
    input.reportValidity();
  });
}

document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  event.target.closest(".menu")?.querySelector("summary").focus();
  closeMenus(null);
});
