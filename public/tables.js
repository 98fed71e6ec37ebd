// Lets a phone show a wide table as cards, by giving each cell its column's heading.
export function labelCells(root) {
  for (const table of root.querySelectorAll("table.wide:not(.cards, .versus-table, .fits)")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    for (const row of table.querySelectorAll(":scope > tbody > tr")) {
      let column = 0;
      for (const cell of row.cells) {
        if (cell.colSpan === 1) cell.dataset.label = headings[column];
        column += cell.colSpan;
      }
    }
    table.classList.add("cards");
  }
}

labelCells(document);
