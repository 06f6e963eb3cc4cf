// The editor's conveniences: a preview that follows the text, Ctrl-S, and a warning before leaving.
"use strict";

(() => {
  const form = document.querySelector("form.editor");
  if (!form) return;
  const text = form.querySelector("textarea");
  const pane = form.querySelector(".preview");
  let asking, timer;
  let isSaving = false;

  // The server renders and sanitises the preview as it does the page.
  async function preview() {
    asking?.abort();
    asking = new AbortController();
    const body = new FormData(form);
    body.set("action", "preview");
    const url = `${form.getAttribute("action")}?fragment=1`;
    const response = await fetch(url, { method: "POST", body, signal: asking.signal }).catch(() => null);
    if (!response?.ok) return;
    pane.innerHTML = await response.text();
    pane.dispatchEvent(new Event("content", { bubbles: true }));
  }

  text.addEventListener("input", () => {
    text.dataset.unsaved = "";
    clearTimeout(timer);
    timer = setTimeout(preview, 300);
  });
  form.addEventListener("submit", (event) => {
    const isPreview = event.submitter?.value === "preview";
    if (isPreview || isSaving) event.preventDefault();
    if (isPreview) preview();
    else isSaving = true;
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit(form.querySelector("[value=save]"));
  });
  addEventListener("beforeunload", (event) => {
    if ("unsaved" in text.dataset && !isSaving) event.preventDefault();
    isSaving = false;
  });
  preview();
})();
