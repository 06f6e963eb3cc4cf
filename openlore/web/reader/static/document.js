// What a rendered document gains from a script: tabs, diagrams, the outline's position and jumps.
"use strict";

(() => {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const selectors = new WeakMap();

  function makeTabs(group) {
    const panels = [...group.querySelectorAll(":scope > .tab:not([role])")];
    if (!panels.length) return;
    const buttons = panels.map((panel, index) => {
      const title = panel.querySelector(":scope > .tab-title");
      const textContent = title?.textContent.trim() || `Tab ${index + 1}`;
      title?.remove();
      Object.assign(panel, { role: "tabpanel", ariaLabel: textContent });
      selectors.set(panel, () => select(index));
      return make("button", { type: "button", role: "tab", textContent, onclick: () => select(index) });
    });
    function select(chosen) {
      panels.forEach((panel, index) => (panel.hidden = index !== chosen));
      buttons.forEach((button, index) => {
        button.ariaSelected = String(index === chosen);
        button.tabIndex = index === chosen ? 0 : -1;
      });
    }
    const list = make("div", { className: "tab-list", role: "tablist" });
    list.addEventListener("keydown", (event) => {
      const here = buttons.indexOf(event.target);
      const wanted = { ArrowRight: here + 1, ArrowLeft: here - 1, Home: 0, End: -1 }[event.key];
      if (wanted === undefined) return;
      const button = buttons.at(wanted % buttons.length);
      button.click();
      button.focus();
      event.preventDefault();
    });
    list.append(...buttons);
    group.prepend(list);
    select(0);
  }

  let frameLoaded;
  async function draw(source, url) {
    frameLoaded ??= new Promise((resolve) => {
      const frame = make("iframe", { className: "diagram-frame", title: "Draws diagrams", inert: true, src: url });
      frame.setAttribute("sandbox", "allow-scripts");
      frame.onload = () => resolve(frame);
      document.body.append(frame);
    });
    const frame = await frameLoaded;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const dark = (document.documentElement.dataset.theme ?? system) === "dark";
    const { port1, port2 } = new MessageChannel();
    frame.contentWindow.postMessage({ source, dark }, "*", [port2]);
    return new Promise((resolve) => (port1.onmessage = ({ data }) => resolve(data)));
  }

  // The source stays where it is if it cannot be drawn, and otherwise folds away below the picture.
  async function showDiagram(block) {
    const url = block.closest("[data-diagrams]")?.dataset.diagrams;
    const svg = url && (await draw(block.textContent, url));
    if (!svg) return;
    const src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
    const image = make("img", { src, alt: "Diagram; its source follows" });
    if (block.closest(".diagram")) return block.closest(".diagram").querySelector("img").replaceWith(image);
    const [figure, details] = [make("figure", { className: "diagram" }), make("details")];
    const source = block.closest(".copyable") ?? block;
    source.replaceWith(figure);
    details.append(make("summary", { textContent: "Source" }), source);
    figure.append(image, details);
  }

  function markOutline() {
    const links = [...document.querySelectorAll(".outline a")];
    const top = (link) => document.getElementById(link.getAttribute("href").slice(1))?.getBoundingClientRect().top;
    const passed = Math.max(0, links.findLastIndex((link) => top(link) < 120));
    links.forEach((link, index) => (link.ariaCurrent = index === passed ? "true" : null));
  }

  // Site generators differ in how they spell a heading's anchor.
  const loosely = (anchor) => anchor.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

  // Rendered documents have no lines, so "#L12" goes to the block that holds line 12.
  function showTarget() {
    let name = location.hash.slice(1);
    try {
      name = decodeURIComponent(name);
    } catch {
      // It is taken as written.
    }
    if (!name) return;
    const line = /^L(\d+)$/.exec(name)?.[1];
    const all = (selector) => [...document.querySelectorAll(`.prose ${selector}`)];
    const target =
      document.getElementById(name) ??
      (line
        ? all("[data-line]").findLast((block) => Number(block.dataset.line) <= line)
        : all("[id]").find((element) => loosely(element.id) === loosely(name)));
    if (!target?.closest(".prose, .source, .sheet")) return;
    for (let around = target; around; around = around.parentElement) {
      selectors.get(around)?.();
      if (around.matches("details")) around.open = true;
    }
    if (line) target.closest("[data-line]")?.classList.add("found");
    target.scrollIntoView({ block: line && target.matches("mark, .line") ? "center" : "start" });
  }

  document.addEventListener("content", ({ target }) => {
    const each = (selector, action) => target.querySelectorAll(selector).forEach(action);
    each(".prose .tabs", makeTabs);
    each(".prose pre.mermaid", showDiagram);
    each(".prose table, .prose math[display=block]", (wide) => wide.setAttribute("tabindex", 0));
    each(".prose input", (box) => (box.ariaLabel = box.checked ? "Done" : "Not done"));
    each(".prose img:not([alt])", (image) => (image.alt = image.closest("a") ? "Image" : ""));
    each(".outline", (outline) => (outline.open = !matchMedia("(max-width: 74rem)").matches));
    markOutline();
    if (target === document.body) showTarget();
  });
  document.addEventListener("theme", () => document.querySelectorAll(".prose pre.mermaid").forEach(showDiagram));
  addEventListener("scroll", markOutline, { passive: true });
  addEventListener("hashchange", showTarget);
})();
