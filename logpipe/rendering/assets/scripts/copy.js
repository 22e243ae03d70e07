// The buttons that copy a query or a command.
{
  const asCommand = (sql) => {
    let end = "SQL";
    while (sql.includes(end)) end += "_"; // a name from a log must not end the here-document
    return `${document.body.dataset.sqlCommand} <<'${end}'\n${sql}\n${end}\n`;
  };

  addEventListener("click", async ({ target: button }) => {
    if (!button.matches("[data-copy]")) return;
    const source = button.parentNode.querySelector("pre");
    const text = source.textContent;
    button.dataset.label ??= button.textContent;
    try {
      await navigator.clipboard.writeText(button.dataset.copy === "text" ? text : asCommand(text));
      button.textContent = "Copied";
    } catch {
      // A page that is served without TLS has no clipboard.
      getSelection().selectAllChildren(source);
      button.textContent = "Selected: press Ctrl+C";
    }
    setTimeout(() => {
      button.textContent = button.dataset.label;
    }, 2000);
  });
}
