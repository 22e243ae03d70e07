// The table of runs. Its rows are made a page at a time, so ten thousand cost nothing.
{
  const PAGE = 15;
  const TONES = { partial: "warn", failed: "bad" };
  const root = document.getElementById("run-table");
  const [input, status, body, more] = ["input", "[role=status]", "tbody", ".more"].map((selector) =>
    root.querySelector(selector),
  );
  const headers = [...root.querySelectorAll("th")];
  const natural = new Intl.Collator("en", { numeric: true });
  let found = [];
  let showing = null;

  // A cell is text, or a pair of what it sorts by and its text.
  const cellOf = (run, key) => run.cells[key] ?? run[key];
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

  const row = (run) => {
    const line = element("tr");
    for (const { className, dataset } of headers) {
      const cell = cellOf(run, dataset.key);
      const textContent = (Array.isArray(cell) ? cell[1] : cell) ?? "";
      const td = line.appendChild(element("td", { className, textContent }));
      td.dataset.key = dataset.key;
      if (dataset.key === "run") {
        const href = logpipe.address.format({ run: run.run });
        td.replaceChildren(
          element("a", { textContent, href }),
          element("div", { textContent: run.cells.about, className: "note" }),
        );
      } else if (dataset.key === "status" && cell in TONES) {
        td.replaceChildren(element("span", { textContent, className: `tag ${TONES[cell]}` }));
      }
    }
    return line;
  };

  // What was not measured comes last, whichever way the rest is sorted.
  const order = (key, sign) => (first, second) => {
    const [a, b] = [cellOf(first, key), cellOf(second, key)];
    if (!a || !b) return !a - !b;
    return sign * (Array.isArray(a) ? a[0] - b[0] : natural.compare(a, b));
  };

  const append = (count) => {
    const from = body.rows.length;
    body.append(...found.slice(from, from + count).map(row));
    more.hidden = body.rows.length === found.length;
    return body.rows[from];
  };

  // Rows stay as they are while filter and order do, so that Back finds the link that was followed.
  logpipe.showRunTable = async () => {
    const runs = await logpipe.runs;
    const { where = "", sort = "" } = logpipe.address.current();
    if (showing?.where === where && showing.sort === sort) return;
    showing = { where, sort };
    if (input.value !== where) input.value = where;
    found = runs.filter(logpipe.where(where));
    for (const header of headers) {
      const { key } = header.dataset;
      header.ariaSort = { [key]: "ascending", [`-${key}`]: "descending" }[sort] ?? null;
      if (header.ariaSort) found.sort(order(key, sort === key ? 1 : -1));
    }
    body.replaceChildren();
    append(PAGE);
    const [count, all] = [found.length, runs.length].map((n) => n.toLocaleString("en"));
    status.textContent = count === all ? `${all} runs` : `${count} of ${all} runs`;
  };

  const change = (changes) => {
    logpipe.address.update(changes);
    logpipe.showRunTable();
  };
  input.addEventListener("input", () => change({ anchor: "runs", where: input.value }));
  more.addEventListener("click", () => append(100).querySelector("a").focus());
  for (const header of headers) {
    const { key } = header.dataset;
    header.addEventListener("click", () =>
      change({ anchor: "runs", sort: showing.sort === key ? `-${key}` : key }),
    );
  }
}
