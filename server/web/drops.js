// Files that are dropped or pasted anywhere on the page.

export function watchDrops(onFiles) {
  const showDragging = (dragging) => document.body.classList.toggle("dragging", dragging);
  const deliver = (event, { files }) => {
    if (!files.length) return;
    event.preventDefault(); // or the browser would leave the page to show the file
    onFiles([...files]);
  };

  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    showDragging(true);
  });
  document.addEventListener("dragleave", () => showDragging(false));
  document.addEventListener("drop", (event) => {
    showDragging(false);
    deliver(event, event.dataTransfer);
  });
  document.addEventListener("paste", (event) => {
    // Office programs put a picture of the copied text beside it.
    const typing =
      event.target.matches?.("input, textarea") && event.clipboardData.types.includes("text/plain");
    if (!typing) deliver(event, event.clipboardData);
  });
}
