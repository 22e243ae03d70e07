// Shows one run in place of the overview, or the overview again.
{
  const overview = document.getElementById("top");
  const view = document.getElementById("run");
  const content = view.lastElementChild;
  const title = document.title;

  logpipe.showRun = async (name) => {
    if (name && name !== view.dataset.run) {
      const made = document.createElement("div");
      try {
        made.innerHTML = await logpipe.viewOf(name); // escaped when the report was written
      } catch (error) {
        made.className = "card grid";
        made.textContent = `${name}: ${error.message}`;
      }
      if (name !== logpipe.address.current().run) return; // the reader has moved on
      logpipe.releasePlots(content);
      content.replaceChildren(made);
      logpipe.watchPlots(content);
      view.dataset.run = name;
    }
    overview.hidden = Boolean(name);
    view.hidden = !name;
    document.title = name ?? title;
  };
}
