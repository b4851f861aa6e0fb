// Keeps a page current. The server renders every page whole; this asks for it again and patches in what differs, so
// that scroll, focus, zoom and half-typed forms stay as they are.

import { drawFigures } from "./figures.js";

const POLL_MS = 400;
const RETRY_MS = 2000;
const PATIENCE_MS = 20000;

const page = document.getElementById("page");
const lostBanner = document.getElementById("lost");
let etag = page.dataset.etag;
let lastContact = new Date();

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (old.matches(".figure")) {
    old.dataset.figure = fresh.dataset.figure;
  } else if (!old.matches("output, select:focus, form:has(select:focus), form[data-edited]")) {
    if (old.matches("details")) fresh.open = old.open;
    for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    patchChildren(old, fresh);
  }
}

// A child with an id is looked for among all later siblings; any other must be next in line.
function patchChildren(old, fresh) {
  let next = old.firstChild;
  const removeUpTo = (end) => {
    while (next !== end) {
      const gone = next;
      next = next.nextSibling;
      gone.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    let twin = next;
    while (twin && (twin.nodeName !== child.nodeName || twin.id !== child.id)) twin = child.id && twin.nextSibling;
    if (twin) {
      removeUpTo(twin);
      patch(twin, child);
      next = twin.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  removeUpTo(null);
}

function showTimes(root) {
  const words = new Intl.RelativeTimeFormat("en", { style: "short" });
  const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
  for (const time of root.querySelectorAll("time")) {
    const when = new Date(time.dateTime);
    const seconds = (when - Date.now()) / 1000;
    const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= 2 * size) ?? [];
    const text = unit ? words.format(Math.round(seconds / size), unit) : "just now";
    time.title = when.toLocaleString();
    if (time.textContent !== text) time.textContent = text;
  }
}

function showLost(cause) {
  lostBanner.hidden = !cause;
  if (!cause) return;
  lostBanner.querySelector(".cause").textContent = cause;
  lostBanner.querySelector(".since").textContent = lastContact.toLocaleTimeString();
}

// A view that chose for itself what to show gives the address that pins its choice.
function show() {
  if (page.dataset.address) history.replaceState(null, "", page.dataset.address);
  showTimes(page);
  drawFigures();
}

// Returns whether the page is known to be current.
async function refresh() {
  let response, html;
  try {
    const headers = etag ? { "If-None-Match": etag } : {};
    response = await fetch(location.href, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
    html = await response.text();
  } catch {
    showLost("The dashboard does not answer. Check the network, and that it is still running.");
    return false;
  }
  if (response.status === 503) {
    if (etag) showLost("The service does not answer. Check that “surefoot serve” and its database are running.");
    return false;
  }
  showLost(null);
  lastContact = new Date();
  if (response.status === 304) return true;
  const fresh = new DOMParser().parseFromString(html, "text/html");
  document.title = fresh.title;
  etag = response.headers.get("ETag");
  showTimes(fresh);
  patch(page, fresh.getElementById("page"));
  show();
  return response.ok;
}

async function poll() {
  const start = performance.now();
  let current = true;
  try {
    if (!document.hidden && "live" in page.dataset) current = await refresh();
    showTimes(page);
  } finally {
    const rest = Math.max(POLL_MS, 4 * (performance.now() - start)); // A slow server is asked less often.
    setTimeout(poll, current ? Math.min(rest, RETRY_MS) : RETRY_MS);
  }
}

// A refused form keeps what was typed, and shows the reason beside it.
async function send(form, button) {
  const output = form.querySelector("output");
  const fields = new FormData(form, button);
  // Only a file needs multipart, which would escape the quotes in users' names.
  const body = form.querySelector("[type=file]") ? fields : new URLSearchParams(fields);
  output.textContent = "";
  button.disabled = true;
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    if (response.ok) location.reload();
    else output.textContent = await response.text();
  } catch {
    output.textContent = "The dashboard does not answer. It is safe to send this again.";
  }
  button.disabled = false;
}

document.addEventListener("submit", (event) => {
  if (event.target.getAttribute("method") !== "post") return;
  event.preventDefault();
  send(event.target, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  if (target.form?.contains(target)) target.form.dataset.edited = "";
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  await navigator.clipboard.writeText(target.dataset.copy);
  const output = target.parentElement.querySelector("output");
  output.textContent = "Copied";
  setTimeout(() => (output.textContent = ""), 2000);
});

show();
setTimeout(poll, POLL_MS);
