// Loaded before the first paint, so that a chosen theme does not flash. Pages work without it.
"use strict";

(() => {
  const root = document.documentElement;
  root.classList.add("scripted");
  try {
    if (localStorage.theme) root.dataset.theme = localStorage.theme;
  } catch {
    // Storage is blocked: the system's theme applies.
  }

  function switchTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    root.dataset.theme = next;
    if (next === system) localStorage.removeItem("theme");
    else localStorage.theme = next;
    document.dispatchEvent(new Event("theme"));
  }

  async function copy(block, button) {
    // Pages on plain HTTP have no clipboard API, except on localhost.
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(block.textContent);
    } else {
      getSelection().selectAllChildren(block);
      document.execCommand("copy");
    }
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }

  function makeCopyable(block) {
    if (block.parentElement.matches(".copyable")) return;
    // A block that scrolls must be reachable by keyboard.
    block.tabIndex = 0;
    const wrapper = Object.assign(document.createElement("div"), { className: "copyable" });
    const button = Object.assign(document.createElement("button"), {
      className: "button copy",
      type: "button",
      textContent: "Copy",
    });
    button.addEventListener("click", () => copy(block, button));
    block.replaceWith(wrapper);
    wrapper.append(block, button);
  }

  // Other scripts send "content" to an element whose HTML they have replaced.
  document.addEventListener("content", ({ target }) => {
    target.querySelectorAll(".prose pre, .card pre").forEach(makeCopyable);
  });

  addEventListener("DOMContentLoaded", () => {
    document.querySelector(".theme")?.addEventListener("click", switchTheme);
    document.body.dispatchEvent(new Event("content", { bubbles: true }));
  });
})();
