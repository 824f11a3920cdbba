"use strict";

const REACH = 7; // points from the pointer within which a dot answers

/** A block's data, parsed at first use so that the page opens at once. */
function dataOf(block) {
  let data;
  return () => (data ??= JSON.parse(block.querySelector("script")?.textContent ?? "[]"));
}

/** The sign and the logarithm of the size, which also order a p-value too small for a float. */
function numberKey(text) {
  const [mantissa, exponent = "0"] = text.replaceAll(",", "").split("e");
  const value = parseFloat(mantissa);
  if (Number.isNaN(value)) return null;
  const sign = Math.sign(value);
  return [sign, sign && sign * (Math.log10(Math.abs(value)) + Number(exponent))];
}

/** Blanks go last whichever way the column is sorted. */
function sorted(rows, column, numeric, direction) {
  const collator = new Intl.Collator("en", { numeric: true });
  const keyOf = numeric ? numberKey : (text) => (text === "–" ? null : text);
  const compare = numeric ? (a, b) => a[0] - b[0] || a[1] - b[1] : collator.compare;
  return rows
    .map((row) => [keyOf(row[column]), row])
    .sort(([a], [b]) => (a === null || b === null ? (a === null) - (b === null) : direction * compare(a, b)))
    .map(([, row]) => row);
}

function setUpListing(listing) {
  const all = dataOf(listing);
  const headers = [...listing.querySelectorAll("th")];
  const numeric = headers.map((header) => header.classList.contains("number"));
  const body = listing.querySelector("tbody");
  const search = listing.querySelector("input");
  const pager = [...listing.querySelectorAll(".pager button")];
  const size = body.rows.length;
  let ordered;
  let start = 0;

  function show() {
    // Commas are dropped so that a position can be typed with or without them.
    const plain = (text) => text.toLowerCase().replaceAll(",", "");
    const words = plain(search?.value ?? "").split(/\s+/).filter(Boolean);
    const rows = (ordered ?? all()).filter((row) => words.every((word) => plain(row.join("\t")).includes(word)));
    const page = rows.slice(start, start + size);
    body.replaceChildren();
    for (const cells of page) {
      const row = body.insertRow();
      cells.forEach((text, column) => {
        Object.assign(row.insertCell(), { textContent: text, className: numeric[column] ? "number" : "" });
      });
    }
    if (!search) return;
    const [first, last, total] = [start + 1, start + page.length, rows.length].map((n) => n.toLocaleString("en"));
    listing.querySelector("output").textContent = rows.length ? `${first}–${last} of ${total}` : "No match";
    pager[0].disabled = start === 0;
    pager[1].disabled = start + size >= rows.length;
  }

  headers.forEach((header, column) =>
    header.addEventListener("click", () => {
      const descending = header.ariaSort === "ascending";
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.ariaSort = descending ? "descending" : "ascending";
      ordered = sorted(all(), column, numeric[column], descending ? -1 : 1);
      start = 0;
      show();
    }),
  );
  search?.addEventListener("input", () => {
    start = 0;
    show();
  });
  for (const button of pager) {
    button.addEventListener("click", () => {
      start += Number(button.value) * size;
      show();
    });
  }
}

function setUpFigure(figure) {
  const image = figure.querySelector("img");
  const dots = dataOf(figure);
  const tooltip = document.getElementById("tooltip");
  figure.querySelector(".save").href = image.getAttribute("src");

  image.addEventListener("pointermove", (event) => {
    const box = image.getBoundingClientRect();
    const scale = box.width / Number(image.getAttribute("width"));
    const [x, y] = [(event.clientX - box.left) / scale, (event.clientY - box.top) / scale];
    let nearest;
    let least = REACH;
    // Of two dots in one place, the later is drawn on top.
    for (const dot of dots()) {
      const distance = Math.hypot(dot[0] - x, dot[1] - y);
      if (distance <= least) [nearest, least] = [dot, distance];
    }
    tooltip.hidden = !nearest;
    if (!nearest) return;
    tooltip.textContent = nearest[2];
    tooltip.style.left = `${box.left + nearest[0] * scale + scrollX}px`;
    tooltip.style.top = `${box.top + nearest[1] * scale + scrollY}px`;
  });
  image.addEventListener("pointerleave", () => (tooltip.hidden = true));
}

document.querySelectorAll(".listing").forEach(setUpListing);
document.querySelectorAll("figure").forEach(setUpFigure);
