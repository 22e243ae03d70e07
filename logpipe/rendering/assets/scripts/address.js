// What the reader is looking at, kept in the URL: #ANCHOR&run=NAME&where=FILTER&sort=COLUMN.
logpipe.address = {
  parse(hash) {
    const address = {};
    for (const [key, value] of new URLSearchParams(hash.slice(1))) {
      if (value) address[key] = value;
      else address.anchor ??= key;
    }
    return address;
  },

  format({ anchor, ...rest }) {
    const pairs = new URLSearchParams(Object.entries(rest).filter(([, value]) => value));
    return `#${[anchor, pairs.toString()].filter(Boolean).join("&")}`;
  },

  current() {
    return this.parse(location.hash);
  },

  // Typing a filter or sorting adds no step to the browser's history.
  update(changes) {
    history.replaceState(history.state, "", this.format({ ...this.current(), ...changes }));
  },
};
