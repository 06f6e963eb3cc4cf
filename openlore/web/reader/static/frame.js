// An artifact's frame: starting its scripts on request, and following its links to documents.
"use strict";

(() => {
  document.addEventListener("click", (event) => {
    const button = event.target.closest(".paused button");
    if (!button) return;
    const frame = document.querySelector("iframe.artifact");
    frame.setAttribute("sandbox", button.dataset.permissions);
    frame.src += "";
    button.closest(".paused").remove();
    frame.focus();
  });

  // The frame is untrusted, so all that it may ask for is another page of the reader.
  addEventListener("message", ({ source, data }) => {
    if (!source || source !== document.querySelector("iframe.artifact")?.contentWindow) return;
    const url = typeof data?.open === "string" && URL.parse(data.open, location.href);
    if (!url || url.origin !== location.origin || !url.pathname.startsWith("/lore/")) return;
    // The frame's own step is in the history already, and Back must not land on it.
    location.replace(url.pathname);
  });
})();
