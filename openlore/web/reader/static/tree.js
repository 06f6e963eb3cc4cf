// The sidebar: folding and filtering the tree, by mouse and by keyboard.
"use strict";

(() => {
  const side = document.querySelector(".side");
  const tree = side.querySelector(".tree.all");
  const matches = side.querySelector(".tree.matches");
  const filter = side.querySelector(":scope > .field input");
  const menu = document.querySelector(".menu");

  // The server renders and escapes every fragment of the tree.
  async function fragment(query, signal) {
    const response = await fetch(`${side.dataset.source}?${query}`, { signal });
    if (!response.ok) throw new Error(`The server answered ${response.status}.`);
    return response.text();
  }

  async function fold(button) {
    const item = button.closest("li");
    const open = button.ariaExpanded !== "true";
    button.ariaExpanded = String(open);
    if (!item.querySelector("ul")) {
      const html = await fragment(`folder=${button.dataset.folder}`).catch(() => {
        location.href = item.querySelector("a").href;
      });
      if (html && !item.querySelector("ul")) item.insertAdjacentHTML("beforeend", html);
    }
    item.querySelector("ul")?.toggleAttribute("hidden", button.ariaExpanded !== "true");
  }

  let asking, timer;
  async function applyFilter() {
    asking?.abort();
    asking = new AbortController();
    const text = filter.value.trim();
    try {
      matches.innerHTML = text && (await fragment(new URLSearchParams({ q: text }), asking.signal));
    } catch (error) {
      if (error.name === "AbortError") return;
      matches.textContent = error.message;
    }
    tree.hidden = Boolean(text);
    matches.hidden = !text;
  }

  function showSide(open) {
    side.classList.toggle("open", open);
    menu.ariaExpanded = String(open);
  }

  function moveInTree(event) {
    const stops = [filter, ...side.querySelectorAll("a")].filter((stop) => stop.offsetParent);
    const node = event.target.closest(".node");
    const here = stops.indexOf(node?.querySelector("a") ?? event.target);
    const folder = node?.querySelector("button");
    if (event.key === "ArrowDown") stops[here + 1]?.focus();
    else if (event.key === "ArrowUp") stops[here - 1]?.focus();
    else if (event.key === "ArrowRight" && folder?.ariaExpanded === "false") fold(folder);
    else if (event.key === "ArrowLeft" && folder?.ariaExpanded === "true") fold(folder);
    else if (event.key === "Enter" && here === 0 && !matches.hidden) stops[1]?.click();
    else return;
    event.preventDefault();
  }

  function shortcut(event) {
    if (event.key === "Escape") showSide(false);
    if (event.target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "/") {
      document.querySelector(".search input").focus();
    } else if (event.key === "t") {
      showSide(true);
      filter.focus();
    } else return;
    event.preventDefault();
  }

  tree.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (button) fold(button);
  });
  filter.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(applyFilter, 120);
  });
  menu.addEventListener("click", () => showSide(menu.ariaExpanded !== "true"));
  side.addEventListener("keydown", moveInTree);
  addEventListener("keydown", shortcut);

  // Not scrollIntoView, which would move the start of keyboard navigation past the skip link.
  const current = tree.querySelector("[aria-current]");
  const depth = current ? current.getBoundingClientRect().bottom - tree.getBoundingClientRect().top : 0;
  if (depth > tree.clientHeight) tree.scrollTop = depth - tree.clientHeight / 2;
})();
