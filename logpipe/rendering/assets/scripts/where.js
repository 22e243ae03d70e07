// The filter of the run table. KEY=VALUE means what it means to --where: the whole value must
// match, and * is the only wildcard. A word with no = is looked for in the name and the labels.
{
  const matches = (value, pattern) => {
    const [first, ...rest] = pattern.split("*");
    if (!rest.length) return value === first;
    const last = rest.pop();
    let from = first.length;
    for (const piece of rest) {
      const at = value.indexOf(piece, from);
      if (at < 0) return false;
      from = at + piece.length;
    }
    return value.startsWith(first) && value.slice(from).endsWith(last);
  };

  const test = (term) => {
    const at = term.indexOf("=");
    if (at < 0) {
      const word = term.toLowerCase();
      return (keys) => Object.values(keys).some((value) => value.toLowerCase().includes(word));
    }
    const [key, pattern] = [term.slice(0, at), term.slice(at + 1)];
    return (keys) => Object.hasOwn(keys, key) && matches(keys[key], pattern);
  };

  // Terms are separated by blanks, and quoted as in a shell.
  const terms = (filter) =>
    (filter.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((term) =>
      term.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"),
    );

  logpipe.where = (filter) => {
    const tests = terms(filter).map(test);
    return ({ run, source, status, labels }) => {
      const keys = { status, ...labels, run, source };
      return tests.every((passes) => passes(keys));
    };
  };
}
