// Search as you type, and further results without leaving the page. The server escapes all HTML.
"use strict";

(() => {
  const form = document.querySelector("form.search");
  const input = form.querySelector("[name=q]");
  const box = form.querySelector(".suggestions");
  const status = form.querySelector("[role=status]");
  let asking, timer;

  async function suggest() {
    asking = new AbortController();
    const query = new URLSearchParams([...new FormData(form), ["suggest", "1"]]);
    try {
      const response = await fetch(`/search?${query}`, { signal: asking.signal, redirect: "manual" });
      if (!response.ok) throw new Error("Search is not available now. Press Enter to see why.");
      box.innerHTML = await response.text();
      status.textContent = `${box.querySelectorAll("li").length} results`;
    } catch (error) {
      if (error.name === "AbortError") return;
      box.textContent = error.message;
    }
    box.hidden = !form.contains(document.activeElement);
  }

  function move(event) {
    const stops = [input, ...box.querySelectorAll(".hits li > a, .more")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && !box.hidden) {
      stops[Math.max(stops.indexOf(event.target), 0) + step]?.focus();
    } else if (event.key === "Escape" && !box.hidden) {
      input.focus();
      box.hidden = true;
    } else return;
    event.preventDefault();
  }

  async function showMore(link) {
    const response = await fetch(link.href, { redirect: "manual" });
    if (!response.ok) return location.assign(link.href);
    const next = new DOMParser().parseFromString(await response.text(), "text/html");
    const hits = [...next.querySelectorAll(".results .hits > li")];
    document.querySelector(".results .hits").append(...hits);
    link.replaceWith(...next.querySelectorAll(".results .more"));
    hits[0]?.querySelector("a").focus();
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    asking?.abort();
    if (input.value.trim()) timer = setTimeout(suggest, 150);
    else box.hidden = true;
  });
  form.addEventListener("keydown", move);
  form.addEventListener("submit", () => clearTimeout(timer));
  for (const name of ["click", "focusin"]) {
    document.addEventListener(name, ({ target }) => form.contains(target) || (box.hidden = true));
  }
  box.addEventListener("click", ({ target }) => target.closest("a") && (box.hidden = true));
  document.addEventListener("click", (event) => {
    const link = event.target.closest(".results .more");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (link.ariaBusy) return;
    link.ariaBusy = "true";
    showMore(link).catch(() => location.assign(link.href));
  });
})();
