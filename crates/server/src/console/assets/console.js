// Every page works without this script. It adds local times, live updates, the theme switch and keys.
"use strict";

const PULSE_MS = 1000;
/** A page spends at most one part in this many of its time fetching itself. */
const REST_PER_FETCH = 10;
/** Tickets expire and periods move on without any new event. */
const STALE_MS = 30_000;
const PATIENCE_MS = 10_000;
const UNITS = [["day", 86_400_000], ["hour", 3_600_000], ["minute", 60_000]];
const FORMATS = {
  clock: new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
  day: new Intl.DateTimeFormat("en", { month: "short", day: "numeric" }),
  full: new Intl.DateTimeFormat("en", { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
};
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });

const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function relative(date) {
  const ahead = date - Date.now();
  const [unit, size] = UNITS.find(([, size]) => Math.abs(ahead) >= size) ?? [];
  return unit ? RELATIVE.format(Math.round(ahead / size), unit).replace(".", "") : ahead > 5000 ? "in under a minute" : "just now";
}

function showTimes() {
  for (const time of all("time[data-style]")) {
    const date = new Date(time.dateTime);
    time.textContent = FORMATS[time.dataset.style]?.format(date) ?? relative(date);
    time.title = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  }
}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.theme = dark ? "light" : "dark";
}

/** Each live region as the server last sent it. */
const sent = new Map();

/** Keeps what the reader has unfolded and focused, and leaves a region alone while they select text in it. */
function replace(region, fresh) {
  const markup = fresh.innerHTML;
  if (sent.get(region.id) === markup) return;
  if (!getSelection().isCollapsed && region.contains(getSelection().anchorNode)) return;
  sent.set(region.id, markup);
  const unfolded = new Map(all("details[id]", region).map((details) => [details.id, details.open]));
  const identity = (element) => element.getAttribute("href") ?? element.closest("details")?.id ?? element.form?.getAttribute("action");
  const focused = region.contains(document.activeElement) && identity(document.activeElement);
  region.replaceChildren(...fresh.childNodes);
  for (const details of all("details[id]", region)) details.open = unfolded.get(details.id) ?? details.open;
  if (focused) all("a, summary, button", region).find((element) => identity(element) === focused)?.focus({ preventScroll: true });
}

async function get(address, signal) {
  const response = await fetch(address, { signal });
  if (response.redirected) location.reload();
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

/** A part that is slow to make comes as a link to a page that has it. */
async function fillIn() {
  for (let link; (link = document.querySelector("a[data-later]")); ) {
    const region = link.closest("[id]");
    region.replaceWith((await parsed(await get(link.href))).getElementById(region.id));
    showTimes();
  }
}

async function refresh() {
  // A page with nothing live of its own may be costly to make, and any page has the frame's banner.
  const address = document.querySelector("[data-live]:not(#stopped)") ? location.href : "/console/stop";
  const page = await parsed(await get(address, AbortSignal.timeout(PATIENCE_MS)));
  for (const region of all("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) replace(region, fresh);
  }
  showTimes();
}

async function stayLive() {
  const title = document.title;
  let [shown, shownAt] = [Number(document.getElementById("main").dataset.position), Date.now()];
  for (;;) {
    const began = performance.now();
    try {
      const { position, waiting } = await (await get("/console/pulse", AbortSignal.timeout(PATIENCE_MS))).json();
      document.title = waiting ? `(${waiting}) ${title}` : title;
      const count = document.getElementById("waiting");
      if (count.textContent !== waiting) count.textContent = waiting;
      if (!document.hidden && (position !== shown || Date.now() - shownAt > STALE_MS)) {
        await refresh();
        [shown, shownAt] = [position, Date.now()];
      }
      document.getElementById("offline").hidden = true;
    } catch {
      document.getElementById("offline").hidden = false;
    }
    await pause(Math.min(Math.max(PULSE_MS, (performance.now() - began) * REST_PER_FETCH), STALE_MS));
  }
}

function moveRow(by) {
  const rows = all("[data-row]").filter((row) => row.offsetParent);
  const focused = rows.findIndex((row) => row.contains(document.activeElement));
  const here = focused < 0 ? rows.findIndex((row) => row.querySelector('[aria-current="true"]')) : focused;
  const row = rows[Math.max(0, Math.min(rows.length - 1, here + by))];
  (row?.matches("summary") ? row : row?.querySelector("a, button"))?.focus();
}

let previousKey = "";

/** A key only moves the focus to a button, so a stray one approves nothing. */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input:not([type=radio]), textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const [key, going] = [CSS.escape(event.key), previousKey === "g"];
  const target = document.querySelector(going ? `[data-go="${key}"]` : `[data-key="${key}"]`);
  previousKey = going ? "" : event.key;
  if (target && going) target.click();
  else if (target) target.focus();
  else if (event.key === "j" || event.key === "k") moveRow(event.key === "j" ? 1 : -1);
  else if (event.key === "?") document.getElementById("keys").togglePopover();
  else if (event.key === "/") location.assign("/console/conversations#search");
  else return;
  event.preventDefault();
}

function onClick(event) {
  if (event.target.closest("#theme")) return switchTheme();
  if (event.target.closest("a, button, input") || !getSelection().isCollapsed) return;
  event.target.closest("tr[data-row]")?.querySelector("a")?.click();
}

/** See `Session::is_proven`. */
function addProof({ target: form }) {
  if (form.method !== "post") return;
  localStorage.proof ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  const address = new URL(form.getAttribute("action"), location);
  address.searchParams.set("proof", localStorage.proof);
  form.setAttribute("action", address);
}

document.addEventListener("submit", addProof);
if (localStorage.theme) root.dataset.theme = localStorage.theme;

document.addEventListener("DOMContentLoaded", () => {
  for (const region of all("[data-live]")) sent.set(region.id, region.innerHTML);
  showTimes();
  if (!document.getElementById("main")) return;
  // The inbox opens its first ticket where there is room. From then on the page must stay on that ticket.
  const opened = document.querySelector(".inbox:not(.open) .ticket");
  if (opened?.offsetParent) history.replaceState(null, "", document.querySelector('.tickets [data-row] a').href);
  document.addEventListener("keydown", onKey);
  document.addEventListener("click", onClick);
  const section = document.querySelector(".side [aria-current]");
  section.parentElement.scrollLeft = section.offsetLeft - innerWidth / 2;
  fillIn();
  stayLive();
});
