// The console's menus.
"use strict";

(() => {
  function closeMenus(event) {
    for (const menu of document.querySelectorAll(".dropdown[open]")) {
      const escaped = event.key === "Escape";
      if (escaped) menu.querySelector("summary").focus();
      if (escaped || (event.type !== "keydown" && !menu.contains(event.target))) menu.open = false;
    }
  }

  for (const type of ["click", "focusin", "keydown"]) addEventListener(type, closeMenus);
})();
