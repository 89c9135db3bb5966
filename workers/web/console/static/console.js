// Progressive enhancement. Every form also works as a plain POST.
//   form[data-target]  replaces that element with the response's, instead of the whole page
//   form[data-live]    submits as its fields change
//   form[data-confirm] asks first
//   [data-poll]        reloads itself every two seconds
//   [data-load]        loads itself from that URL
//   [data-shortcut]    is clicked by that key

const parseHtml = (text) => new DOMParser().parseFromString(text, "text/html");
const pendingRequests = new WeakMap();

function replaceElement(id, page) {
  const replacement = page.getElementById(id);
  const current = document.getElementById(id);
  if (!replacement || !current) return null;
  const scrollLeft = current.querySelector(".scroll")?.scrollLeft ?? 0;
  current.replaceWith(replacement);
  replacement.querySelector(".scroll")?.scrollTo(scrollLeft, 0);
  return replacement;
}

function showError(container, message) {
  const alert = Object.assign(document.createElement("p"), { className: "alert bad", textContent: message });
  alert.setAttribute("role", "alert");
  alert.dataset.transient = "";
  container.append(alert);
  alert.scrollIntoView({ block: "nearest" });
}

const getErrorMessage = (page, response) =>
  page.querySelector("[data-error]")?.textContent ?? `The request failed with status ${response.status}.`;

async function submitForm(form, submitter) {
  const isLive = "live" in form.dataset;
  if (form.ariaBusy === "true" && !isLive) return;
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (question && !confirm(question)) return;
  document.querySelectorAll("[data-transient]").forEach((element) => element.remove());
  const fileInput = form.querySelector("[data-max-bytes]");
  if (fileInput?.files[0].size > fileInput?.dataset.maxBytes) {
    return showError(form, `The file is larger than ${fileInput.dataset.maxBytes / 2 ** 20} MB. Split it.`);
  }
  pendingRequests.get(form)?.abort();
  const controller = new AbortController();
  pendingRequests.set(form, controller);
  const data = new FormData(form, submitter);
  const errorContainer = document.getElementById(form.dataset.invalidates) ?? form;
  const body = form.enctype === "multipart/form-data" ? data : new URLSearchParams(data);
  const url = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  form.ariaBusy = "true";
  try {
    const response = await fetch(url, { method: "POST", body, signal: controller.signal });
    if (response.redirected) return location.assign(response.url);
    const page = parseHtml(await response.text());
    if (!response.ok) showError(errorContainer, getErrorMessage(page, response));
    else {
      const replacement = replaceElement(form.dataset.target ?? "main", page);
      replaceElement(replacement?.dataset.alsoReplace, page);
      if (!isLive) replacement?.querySelector("[data-focus]")?.focus();
      if (submitter?.name === "start" || submitter?.name === "cursor") replacement?.scrollIntoView();
    }
  } catch (error) {
    if (error.name === "AbortError") return;
    showError(errorContainer, "The server could not be reached. Check your connection and try again.");
  }
  form.ariaBusy = "false";
}

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || event.submitter?.matches("[data-download]")) return;
  event.preventDefault();
  submitForm(event.target, event.submitter);
});

let inputTimer;
document.addEventListener("input", ({ target }) => {
  const form = target.form;
  if (!form) return;
  // A price that was shown no longer applies to the changed options.
  if (form.dataset.invalidates) {
    pendingRequests.get(form)?.abort();
    form.ariaBusy = "false";
    document.getElementById(form.dataset.invalidates).classList.add("outdated");
  }
  if (!("live" in form.dataset)) return;
  clearTimeout(inputTimer);
  inputTimer = setTimeout(() => form.requestSubmit(), target.type === "search" ? 200 : 0);
});

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.copy) {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    await navigator.clipboard?.writeText(source.textContent);
  }
  if (button?.dataset.preset) {
    for (const box of button.form.querySelectorAll("[data-presets]")) {
      box.checked = box.dataset.presets.split(" ").includes(button.dataset.preset);
    }
    button.dispatchEvent(new Event("input", { bubbles: true }));
  }
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = document.querySelector(`[data-shortcut="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});

async function pollElement() {
  const element = document.querySelector("[data-poll]");
  if (!element) return;
  try {
    const response = document.hidden ? null : await fetch(location.pathname);
    if (response?.redirected) return location.reload();
    if (response?.ok) {
      const page = parseHtml(await response.text());
      const hasEnded = !page.getElementById(element.id)?.matches("[data-poll]");
      if (hasEnded || !element.contains(document.activeElement)) replaceElement(element.id, page);
      if (hasEnded) {
        document.getElementById("announcement").textContent = document.querySelector("h1").textContent;
        document.querySelector("form[data-live]").requestSubmit();
      }
    }
  } catch {
    // The next poll retries.
  }
  setTimeout(pollElement, 2000);
}
setTimeout(pollElement, 1000);

for (const element of document.querySelectorAll("[data-load]")) {
  fetch(element.dataset.load).then(async (response) => {
    const page = parseHtml(await response.text());
    if (!element.isConnected || replaceElement(element.id, page)) return;
    element.replaceChildren();
    showError(element, getErrorMessage(page, response));
  });
}

// `enrich demo --console` passes its key in the fragment. Submitting stays the user's decision.
const keyInput = document.getElementById("key");
if (keyInput && location.hash.startsWith("#key=")) {
  keyInput.value = location.hash.slice("#key=".length);
  history.replaceState(null, "", location.pathname);
}

addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));
