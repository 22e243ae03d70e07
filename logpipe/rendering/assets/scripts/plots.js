// Draws each plot when it comes near the screen, in the system's light or dark theme.
{
  const themes = JSON.parse(document.getElementById("themes").textContent);
  const dark = matchMedia("screen and (prefers-color-scheme: dark)");
  const narrow = matchMedia("(max-width: 560px)");
  const config = { showSendToCloud: false, displayModeBar: false, responsive: true };

  const isObject = (value) => value?.constructor === Object;
  const merge = (base, changes) => {
    for (const [key, value] of Object.entries(changes)) {
      base[key] = isObject(value) && isObject(base[key]) ? merge(base[key], value) : value;
    }
    return base;
  };

  const draw = async (element) => {
    observer.unobserve(element);
    element.dataset.state = "drawing";
    const [{ data, layout }, forPhone] = JSON.parse(element.nextElementSibling.textContent);
    if (narrow.matches) merge(layout, forPhone);
    layout.height = undefined; // the style sheet sets it
    layout.template = themes[dark.matches ? "dark" : "light"];
    // On a touch screen, a drag must scroll the page.
    if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
    await Plotly.newPlot(element, data, layout, config);
    element.dataset.state = "drawn";
  };

  const observer = new IntersectionObserver(
    (entries) => {
      for (const entry of entries) if (entry.isIntersecting) draw(entry.target);
    },
    { rootMargin: "300px" },
  );

  logpipe.watchPlots = (root) => {
    for (const element of root.querySelectorAll(".plot")) observer.observe(element);
  };
  logpipe.releasePlots = (root) => {
    for (const element of root.querySelectorAll(".plot")) {
      observer.unobserve(element);
      Plotly.purge(element);
    }
  };

  logpipe.watchPlots(document);
  for (const query of [dark, narrow]) {
    query.addEventListener("change", () => logpipe.watchPlots(document));
  }
  addEventListener("beforeprint", () => document.querySelectorAll(".plot").forEach(draw));

  // A grid of builds that is too wide for the screen starts at the newest.
  for (const table of document.querySelectorAll(".heatmap")) {
    table.parentNode.scrollLeft = table.scrollWidth;
  }
}
