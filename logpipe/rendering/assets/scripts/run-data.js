// The list of runs and each run's view, unpacked when they are asked for.
// Views come in bundles: some are in the page, the others in scripts in the folder beside it.
{
  const data = JSON.parse(document.getElementById("run-data").textContent);

  const unpack = (base64) => {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(stream).json();
  };

  // A page opened from a file may not fetch another file, but it may run one.
  const load = (path) =>
    new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: path });
      script.onload = () => resolve(script.dataset.bundle);
      script.onerror = () =>
        reject(new Error(`This run is in ${path}. Keep the folder runs beside this page.`));
      document.head.append(script);
    });

  logpipe.runs = unpack(data.rows);

  logpipe.viewOf = async (name) => {
    const run = (await logpipe.runs).find((each) => each.run === name);
    if (!run) throw new Error("This report has no run of that name.");
    const { packed, path } = data.bundles[run.bundle];
    return (await unpack(packed ?? (await load(path))))[name];
  };
}
