// Runs in an opaque origin. It answers each diagram's source with an SVG file, or with null.
"use strict";

(() => {
  let queue = Promise.resolve();
  let count = 0;

  async function draw({ source, dark }) {
    const theme = dark ? "dark" : "default";
    mermaid.initialize({ startOnLoad: false, securityLevel: "strict", suppressErrorRendering: true, theme });
    const { svg } = await mermaid.render(`diagram-${count++}`, source);
    // Mermaid writes HTML that fills its container, and an image needs XML with a size of its own.
    const picture = new DOMParser().parseFromString(svg, "text/html").querySelector("svg");
    const { width, height } = picture.viewBox.baseVal;
    if (width && height) {
      picture.setAttribute("width", width);
      picture.setAttribute("height", height);
    }
    return new XMLSerializer().serializeToString(picture);
  }

  addEventListener("message", ({ source, data, ports: [reply] }) => {
    if (source !== parent) return;
    queue = queue.then(() => draw(data)).catch(() => null).then((svg) => reply.postMessage(svg));
  });
})();
