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
})();
