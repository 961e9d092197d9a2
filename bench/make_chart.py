"""Draws the report of `opwright bench --json` against the peers, and prints it as a table."""

import argparse
import csv
import json
from pathlib import Path

from matplotlib import pyplot, rcParams

HERE = Path(__file__).parent
TITLES = {
    "group_norm": "Group norm",
    "crop_and_resize": "CropAndResize",
    "scatter_elements": "ScatterElements",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("chart", type=Path, help="an SVG file to write")
    options = parser.parse_args()
    ours = {row["name"]: row for row in json.loads(options.report.read_text())}
    peers = {
        row["workload"]: float(row["best_peer_us"])
        for row in csv.DictReader((HERE / "peers-h100.csv").read_text().splitlines())
    }
    families: dict[str, list[str]] = {family: [] for family in TITLES}
    for line in map(json.loads, (HERE / "workloads.jsonl").read_text().splitlines()):
        families[line["op"].removeprefix("skip_")].append(line["name"])

    print(
        "| Workload | Floor | Best peer | opwright | Best peer / opwright |\n|---|--:|--:|--:|--:|"
    )
    for name, peer in peers.items():
        floor, time = ours[name]["floor_us"], ours[name]["us"]
        print(f"| `{name}` | {floor:.1f} | {peer:.1f} | {time:.1f} | {peer / time:.2f} |")

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "opwright", "font.size": 8})
    figure, panels = pyplot.subplots(
        1,
        len(families),
        figsize=(10, 3.4),
        sharey=True,
        width_ratios=[len(names) for names in families.values()],
        layout="constrained",
    )
    for panel, (family, names) in zip(panels, families.items(), strict=True):
        floors = [ours[name]["floor_us"] for name in names]
        for label, times, shift, colour in (
            ("best peer", [peers[name] for name in names], -0.2, "#b0b7c0"),
            ("opwright", [ours[name]["us"] for name in names], 0.2, "#1f6fb5"),
        ):
            speeds = [100 * floor / time for floor, time in zip(floors, times, strict=True)]
            places = [place + shift for place in range(len(names))]
            panel.bar(places, speeds, 0.4, label=label, color=colour)
        panel.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor")
        panel.set_title(TITLES[family])
        panel.axhline(100, color="black", linewidth=0.6, linestyle=":")
        panel.spines[["top", "right"]].set_visible(False)
        panel.margins(x=0.01)
    panels[0].set_ylabel("% of a plain copy's speed")
    panels[0].legend(loc="upper left", ncols=2, frameon=False)
    figure.savefig(options.chart, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
