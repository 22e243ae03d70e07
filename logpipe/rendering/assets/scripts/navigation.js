// Follows links within the page. Back and Forward restore the scroll position and the focus.
{
  const left = new Map(); // per step of the browser's history, where the reader was on leaving it

  const show = async () => {
    const { hash } = location;
    const { anchor, run } = logpipe.address.current();
    await Promise.all([logpipe.showRunTable(), logpipe.showRun(run)]);
    if (hash !== location.hash) return;
    const before = left.get(history.state);
    if (before?.link.isConnected) {
      scrollTo(0, before.scroll);
      before.link.focus({ preventScroll: true });
    } else if (hash) {
      const view = document.getElementById(run ? "run" : "top");
      const target = (anchor && view.querySelector(`#${CSS.escape(anchor)}`)) || view;
      if (target === view) scrollTo(0, 0);
      else target.scrollIntoView();
      target.focus({ preventScroll: true });
    }
  };

  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.replaceState(Math.random(), "");
    left.set(history.state, { link, scroll: scrollY });
    const { where, sort } = logpipe.address.current();
    const next = { where, sort, ...logpipe.address.parse(link.getAttribute("href")) };
    history.pushState(null, "", logpipe.address.format(next));
    show();
  });

  history.scrollRestoration = "manual";
  addEventListener("popstate", show);
  show();
}
