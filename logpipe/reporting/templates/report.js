// The run table. Its rows are made from JSON a page at a time, so ten thousand cost nothing.
(() => {
  const root = document.getElementById("run-table");
  if (!root) return;
  const PAGE = 15;
  const TONES = { partial: "warn", failed: "bad" };
  const [input, status, body, more] = ["input", "[role=status]", "tbody", ".show-more"].map(
    (selector) => root.querySelector(selector),
  );
  const headers = [...root.querySelectorAll("thead th")];
  const natural = new Intl.Collator("en", { numeric: true });

  const runs = JSON.parse(root.querySelector("script").textContent).map(
    ([anchor, name, labels, ...rest]) => {
      const cells = [name, ...rest];
      const words = cells.flatMap((cell, column) =>
        typeof cell === "string" && cell ? `${headers[column].textContent}=${cell}` : [],
      );
      return { anchor, labels, cells, text: [...words, labels].join(" ").toLowerCase() };
    },
  );
  let shown = PAGE;

  function element(tag, text, className) {
    return Object.assign(document.createElement(tag), { textContent: text }, className && { className });
  }

  function row({ anchor, labels, cells }) {
    const line = document.createElement("tr");
    for (const [column, cell] of cells.entries()) {
      const isNumber = headers[column].classList.contains("number");
      line.append(element("td", (isNumber ? cell?.[1] : cell) || "–", isNumber && "number"));
    }
    const [name, , , , , state] = line.children;
    if (anchor) name.replaceChildren(Object.assign(element("a", cells[0]), { href: `#${anchor}` }));
    if (labels) name.append(element("div", labels, "note"));
    const tone = TONES[state.textContent];
    if (tone) state.replaceChildren(element("span", state.textContent, `tag ${tone}`));
    return line;
  }

  function show() {
    const words = input.value.toLowerCase().split(/\s+/);
    const found = runs.filter((run) => words.every((word) => run.text.includes(word)));
    body.replaceChildren(...found.slice(0, shown).map(row));
    more.hidden = found.length <= shown;
    const [count, all] = [found.length, runs.length].map((n) => n.toLocaleString("en"));
    status.textContent = count === all ? `${all} runs` : `${count} of ${all} runs`;
  }

  // What was not measured comes last, whichever way the rest is sorted.
  function sort(header, column) {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headers.forEach((each) => each.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    runs.sort(({ cells: { [column]: a } }, { cells: { [column]: b } }) => {
      if (!a || !b) return !a - !b;
      return sign * (Array.isArray(a) ? a[0] - b[0] : natural.compare(a, b));
    });
    show();
  }

  headers.forEach((header, column) => header.addEventListener("click", () => sort(header, column)));
  input.addEventListener("input", () => {
    shown = PAGE;
    show();
  });
  more.addEventListener("click", () => {
    shown += 100;
    show();
  });
  show();
})();
