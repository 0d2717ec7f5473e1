// SPDX-License-Identifier: MIT
// Links to the sections, and an axis, zoom and details for each timeline.
// page.c embeds this file.
"use strict";

const MOST_ZOOM = 4096;
const TICK_PIXELS = 64;

function addElement(parent, tag, text) {
	const element = parent.appendChild(document.createElement(tag));

	element.textContent = text;
	return element;
}

function tickText(ns, step) {
	const [unit, size] = [["s", 1e9], ["ms", 1e6], ["us", 1e3], ["ns", 1]].find(
		([, size]) => Math.max(step, Math.abs(ns)) >= size);

	return ns ? `${ns / size} ${unit}` : "0";
}

function enhance(figure) {
	const [view, tracks, axis, caption, output] = [
		".window", ".tracks", ".axis", "figcaption", "output",
	].map(selector => figure.querySelector(selector));
	const from = Number(figure.dataset.from), length = Number(figure.dataset.ns);
	const hint = "Point at a bar for its details. Double-click to zoom.";
	const margin = () => tracks.offsetWidth - axis.offsetWidth;
	let zoom = 1;

	// Draws only the ticks that are in sight.
	function drawAxis() {
		const perPixel = length / axis.offsetWidth;
		const least = Math.max(TICK_PIXELS * perPixel, 1);
		const step = [1, 2, 5, 10].map(it => it * 10 ** Math.floor(Math.log10(least)))
			.find(it => it >= least);
		const first = from + (view.scrollLeft + 10) * perPixel;
		const last = first + (view.clientWidth - margin() - 32) * perPixel;

		axis.replaceChildren();
		for (let ns = Math.ceil(first / step) * step; ns <= last; ns += step)
			addElement(axis, "b", tickText(ns, step)).style.left =
				`${100 * (ns - from) / length}%`;
	}

	// What is @x pixels from the left of the window stays there.
	function zoomBy(factor, x = (view.clientWidth + margin()) / 2) {
		const share = (view.scrollLeft + x - margin()) / axis.offsetWidth;

		zoom = Math.min(Math.max(zoom * factor, 1), MOST_ZOOM);
		tracks.style.width = `${100 * zoom}%`;
		view.scrollLeft = share * axis.offsetWidth + margin() - x;
		drawAxis();
	}

	const pointerX = event => event.clientX - view.getBoundingClientRect().left;

	for (const [text, title, factor] of [["\u2212", "Zoom out", 1 / 4], ["+", "Zoom in", 4]]) {
		const button = addElement(caption, "button", text);

		button.title = button.ariaLabel = title;
		button.addEventListener("click", () => zoomBy(factor));
	}
	view.addEventListener("dblclick", event => zoomBy(4, pointerX(event)));
	view.addEventListener("wheel", event => {
		if (!event.ctrlKey)
			return;
		event.preventDefault();
		zoomBy(Math.exp(-event.deltaY / 200), pointerX(event));
	});
	view.addEventListener("pointerover", event => {
		output.value = event.target.closest("i")?.title ?? hint;
	});
	view.addEventListener("scroll", drawAxis);
	new ResizeObserver(drawAxis).observe(view);
	output.value = hint;
}

const headings = document.querySelectorAll("h2");

if (headings.length > 2) {
	const links = addElement(document.querySelector("header"), "nav", "");

	for (const heading of headings)
		addElement(links, "a", heading.textContent).href = `#${heading.id}`;
}
document.querySelectorAll(".timeline").forEach(enhance);
