// Every page works without this. It shows times in the reader's zone, and keeps a live page current.
const PAUSE = 1500;
const local = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const parts = (page) => [...page.querySelectorAll("[data-part]")];
const asServed = new Map(parts(document).map((part) => [part.id, part.innerHTML]));
const ballots = (page) => [...page.querySelectorAll("form.ballot")].map((form) => form.id);
const shownBallots = new Set(ballots(document));
let version = "";

function localise(within) {
  for (const time of within.querySelectorAll("time")) time.textContent = local.format(new Date(time.dateTime));
}

function announce(id) {
  for (const notice of document.querySelectorAll(".notice")) notice.hidden = notice.id !== id;
}

function update(part, fresh) {
  const opened = new Map([...part.querySelectorAll("details[id]")].map((each) => [each.id, each.open]));
  const forms = [...part.querySelectorAll("form.ballot")];
  const focused = part.contains(document.activeElement) && document.activeElement;
  asServed.set(part.id, fresh.innerHTML);
  for (const form of forms) {
    const note = form.querySelector("textarea");
    if (note) fresh.querySelector(`#${form.id} textarea`)?.replaceWith(note);
  }
  part.replaceChildren(...fresh.childNodes);
  for (const each of part.querySelectorAll("details[id]")) each.open = opened.get(each.id) ?? each.open;
  if (focused) focused.focus({ preventScroll: true });
  localise(part);
  // A tap that was meant for whatever stood there before must not decide anything.
  for (const form of forms.length ? [] : part.querySelectorAll("form.ballot")) {
    form.inert = true;
    setTimeout(() => (form.inert = false), 1000);
  }
}

// Returns whether to go on.
async function refresh() {
  const answer = await fetch(location.href, { headers: { "If-None-Match": version } });
  if (answer.status === 401 || answer.status === 404) return location.reload();
  announce(answer.ok || answer.status === 304 ? "" : "offline");
  if (!answer.ok) return true;
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  // The button must never come to stand for a change that its reader has not seen.
  if (shownBallots.size && ballots(page).some((id) => !shownBallots.has(id))) return announce("replaced");
  for (const id of ballots(page)) shownBallots.add(id);
  for (const fresh of parts(page)) {
    const part = document.getElementById(fresh.id);
    if (!part) return location.reload();
    if (asServed.get(fresh.id) !== fresh.innerHTML) update(part, fresh);
  }
  version = answer.headers.get("ETag");
  return "live" in page.body.dataset;
}

async function follow() {
  const again = document.hidden || (await refresh().catch(() => (announce("offline"), true)));
  if (again) setTimeout(follow, PAUSE);
}

localise(document);
if ("live" in document.body.dataset) setTimeout(follow, PAUSE);
