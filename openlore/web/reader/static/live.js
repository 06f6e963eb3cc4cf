// Keeps a visible page current by asking for it again, so the viewer's rights apply each time.
// An element with data-stamp is asked about cheaply first. One with data-live is simply compared.
"use strict";

(() => {
  const INTERVAL = 2000;
  let region = document.querySelector("[data-stamp], [data-live]");
  if (!region) return;
  const toast = document.querySelector(".toast");
  let shown = region.outerHTML;
  let isMissing = false;
  let hiding;

  const ask = (url) => fetch(url, { headers: { "X-Live": "1" }, redirect: "manual" });

  function say(text, briefly) {
    clearTimeout(hiding);
    toast.textContent = text;
    if (briefly) hiding = setTimeout(() => (toast.textContent = ""), 4000);
  }

  // Puts `fresh` in place so that the first visible block that both versions have does not move.
  function swap(fresh) {
    const blocks = (root) => [...root.querySelectorAll("[data-line]:not(:has([data-line])), .line, tr")];
    const top = (element) => element.getBoundingClientRect().top;
    const visible = blocks(region).filter((block) => block.offsetParent && top(block) >= 0).slice(0, 30);
    const places = visible.map((block) => [block.textContent, top(block)]);
    const scrolled = scrollY;
    const focused = region.contains(document.activeElement) && document.activeElement.href;
    shown = fresh.outerHTML;
    region.replaceWith(fresh);
    region = fresh;
    region.dispatchEvent(new Event("content", { bubbles: true }));
    scrollTo(scrollX, scrolled);
    if (focused) [...region.querySelectorAll("a")].find((a) => a.href === focused)?.focus({ preventScroll: true });
    const byText = Map.groupBy(blocks(region), (block) => block.textContent);
    const [text, before] = places.find(([each]) => byText.get(each)?.length === 1) ?? [];
    if (scrolled && text) scrollBy(0, top(byText.get(text)[0]) - before);
  }

  function isInUse() {
    const selection = getSelection();
    if (!selection.isCollapsed && region.contains(selection.anchorNode)) return true;
    return "live" in region.dataset && region.contains(document.activeElement);
  }

  // False once there is no point in asking again.
  async function check() {
    const { stamp } = region.dataset;
    let response = await ask(stamp ? `${location.pathname}?stamp=1` : location.href);
    if (response.type === "opaqueredirect" || [401, 403].includes(response.status)) {
      say("This page is no longer kept up to date. Reload it to sign in.");
      return false;
    }
    if (response.status === 404 && !isMissing) say("This has been removed or moved.");
    if (response.ok && isMissing) say("");
    isMissing = response.status === 404;
    if (!response.ok || (stamp && (await response.text()) === stamp)) return true;
    // Replacing a running page or a PDF would lose the viewer's place in it.
    if (region.querySelector("iframe, object")) {
      say("This file has changed. Reload to see it.");
      return false;
    }
    if (stamp) response = await ask(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById(region.id);
    if (!fresh || fresh.outerHTML === shown) return true;
    if (isInUse()) {
      say("This page has changed.", true);
      return true;
    }
    swap(fresh);
    document.title = page.title;
    const tree = document.querySelector(".tree.all");
    if (stamp && !tree.contains(document.activeElement)) tree.innerHTML = page.querySelector(".tree.all").innerHTML;
    say("Updated just now.", true);
    return true;
  }

  async function poll() {
    // The server may be restarting.
    if (document.hidden || (await check().catch(() => true))) setTimeout(poll, INTERVAL);
  }
  setTimeout(poll, INTERVAL);
})();
