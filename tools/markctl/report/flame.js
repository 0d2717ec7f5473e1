// SPDX-License-Identifier: MIT
// Zoom and search for the flame graph. svg.c embeds this file in each one.
"use strict";

const byId = id => document.getElementById(id);
const graph = byId("frames");
const search = byId("search");
const left = Number(graph.dataset.left);
const width = Number(graph.dataset.width);
const letter = Number(graph.dataset.letter);
const padding = Number(graph.dataset.padding);

// Depth first. A title's lines: short name, weight, then library and full name.
const frames = Array.from(graph.children, element => {
	const [title, box, label] = element.children;
	const [name, weight, ...rest] = title.textContent.split("\n");
	const start = Number(element.dataset.start);

	return {
		element, box, label, name, start,
		end: start + Number(element.dataset.weight),
		names: [name, ...rest],
		details: [name, weight, rest[0]].filter(Boolean).join(" \u00b7 "),
	};
});
const all = frames[0];
const byElement = new Map(frames.map(frame => [frame.element, frame]));

function fit(name, room) {
	const letters = Array.from(name);
	const most = Math.floor((room - 2 * padding) / letter);

	if (letters.length <= most)
		return name;
	return most < 3 ? "" : letters.slice(0, most - 1).join("") + "\u2026";
}

function zoom(focus) {
	const scale = width / (focus.end - focus.start);
	let before = true;

	for (const frame of frames) {
		const start = Math.max(frame.start, focus.start);
		const room = (Math.min(frame.end, focus.end) - start) * scale;
		const x = left + (start - focus.start) * scale;

		before &&= frame !== focus;
		frame.element.classList.toggle("hidden", !(room > 0));
		frame.element.classList.toggle("caller", before);
		if (!(room > 0))
			continue;
		frame.box.setAttribute("x", x);
		frame.box.setAttribute("width", room);
		frame.label.setAttribute("x", x + padding);
		frame.label.textContent = fit(frame.name, room);
	}
	byId("reset").classList.toggle("hidden", focus === all);
}

// "operator[]" and "libc.so.6+0x" are meant as they stand, not as expressions.
function matcher(text) {
	const literal = name => name.toLowerCase().includes(text.toLowerCase());

	try {
		const expression = new RegExp(text, "i");

		return name => literal(name) || expression.test(name);
	} catch {
		return literal;
	}
}

function highlight() {
	const matches = matcher(search.value);
	let weight = 0, covered = 0;

	for (const frame of frames.slice(1)) {
		const found = search.value !== "" && frame.names.some(matches);

		frame.element.classList.toggle("found", found);
		if (found && frame.start >= covered) {
			weight += frame.end - frame.start;
			covered = frame.end;
		}
	}
	byId("matched").textContent = search.value &&
		`${(100 * weight / (all.end || 1)).toFixed(1)}% matched`;
}

const frameAt = event => byElement.get(event.target.parentNode);
const hint = byId("details").textContent;

graph.addEventListener("click", event => zoom(frameAt(event)));
// The legend has the rest of the line.
graph.addEventListener("mouseover", event => {
	byId("details").textContent = fit(frameAt(event).details, width * 0.65);
});
graph.addEventListener("mouseout", () => byId("details").textContent = hint);
byId("reset").addEventListener("click", () => zoom(all));
search.addEventListener("input", highlight);
document.addEventListener("keydown", event => {
	if (event.key === "Escape") {
		search.value = "";
		highlight();
		zoom(all);
	} else if (event.key === "/" && event.target !== search) {
		event.preventDefault();
		search.focus();
	}
});
