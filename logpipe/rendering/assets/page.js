"use strict";

// Each plot is drawn when it comes near the screen, so a long page opens at once.
(() => {
  const CHARACTER_PX = 6.6;
  const config = {
    showSendToCloud: false,
    displaylogo: false,
    displayModeBar: false,
    responsive: true,
  };

  // Cuts the middle out of an escaped name, never inside an entity.
  function shorten(text, width) {
    const characters = text.match(/&#?\w+;|./gu) || [];
    if (characters.length <= width) return text;
    const head = Math.floor((width - 1) / 2);
    return [...characters.slice(0, head), "…", ...characters.slice(head + 1 - width)].join("");
  }

  function draw(element) {
    if (element.dataset.state) return;
    element.dataset.state = "drawing";
    observer.unobserve(element);
    const { data, layout } = JSON.parse(element.nextElementSibling.textContent);
    const room = Math.floor((element.clientWidth - 24) / CHARACTER_PX);
    for (const annotation of layout.annotations || []) {
      if (annotation.name === "fit") annotation.text = shorten(annotation.text, room);
    }
    delete layout.height; // the style sheet sets it
    // On a touch screen, a drag must scroll the page.
    if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
    Plotly.newPlot(element, data, layout, config).then(() => (element.dataset.state = "drawn"));
  }

  const observer = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach((e) => draw(e.target)),
    { rootMargin: "400px" },
  );
  const plots = document.querySelectorAll(".plot");
  plots.forEach((element) => observer.observe(element));
  addEventListener("beforeprint", () => plots.forEach(draw));
})();
