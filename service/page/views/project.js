// The first view: progress, uploads, genomes, jobs, the species tree and downloads.

import { genomeLink } from "../address.js";
import { Refusal, explain, request, service } from "../api.js";
import { count, genome, text, words } from "../columns.js";
import { action, button, counted, dotted, fill, make, number, percent, save, section, shortened, some } from "../dom.js";
import { list, table } from "../list.js";
import { Notice } from "../notices.js";
import { tree } from "../tree.js";
import { genomePath, nameField, upload } from "../uploads.js";

const WEAK_SUPPORT = 0.7;

export async function project(visit) {
  visit.title("Project");
  const [state, skipped, species, files] = [make("div"), make("div"), make("div"), make("div.row")];
  const ofRelease = async () => {
    const [drawing, { items }] = await Promise.all([speciesTree(visit), visit.ask("downloads")]);
    fill(species, drawing);
    fill(files, items.length ? items.map(downloadButton) : make("span.faint", "None yet."));
  };
  let [status, genomes, jobs] = await Promise.all([
    visit.ask("status"),
    list(visit, { name: "genomes", path: "genomes", columns: GENOME_COLUMNS, empty: "None yet.", limit: 10 }),
    list(visit, { name: "jobs", path: "jobs", columns: JOB_COLUMNS, empty: "None yet.", limit: 10 }),
    ofRelease(),
  ]);
  fill(state, progress(status));
  fill(skipped, skippedFiles(status));

  service.addEventListener("status", () => {
    const before = status;
    const changed = (key) => JSON.stringify(before[key]) !== JSON.stringify(status[key]);
    status = service.status;
    if (Object.keys(status).some(changed)) fill(state, progress(status));
    if (changed("skipped_files")) fill(skipped, skippedFiles(status));
    if (changed("jobs")) jobs.reload();
    if (changed("fingerprint")) Promise.allSettled([genomes.reload(), ofRelease()]);
  }, { signal: visit.signal });

  return [
    make("div.pair", section("Progress", state), section("Add genomes", uploader(), skipped)),
    section("Genomes", genomes), section("Species tree", species), section("Jobs", jobs), section("Downloads", files),
  ];
}

/** A button's action, whose failure stays in sight. */
const attempt = (what, work) =>
  action(() => work().catch((error) => new Notice().refuse([`Could not ${what}.`, explain(error)])));

const downloadButton = (name) =>
  button(name, attempt(`download ${name}`, async () => save(await (await request(`downloads/${name}`)).blob(), name)));

const removeButton = ({ name }) => button("Remove", attempt(`remove ${name}`, async () => {
  if (confirm(`Remove ${name} from the project?`)) await request(genomePath(name), {}, { method: "DELETE" });
}), { ariaLabel: `Remove ${name}` });

const GENOME_COLUMNS = [
  genome("name"), words("Organism", "organism"), count("Proteins", "proteins"), count("Residues", "residues"),
  count("Excluded", "excluded"), { title: "", kind: "number", cell: removeButton },
];

const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

function outcome(job) {
  if (!job.error) return job.release ? `in release ${job.release}` : job.state;
  const retry = attempt(`repeat job ${job.id}`, () => request(`jobs/${job.id}/retry`, {}, { method: "POST" }));
  return [make("p.bad", `failed: ${shortened(job.error, 400)}`), job.file && button("Try again", retry)];
}

const JOB_COLUMNS = [
  text("Job", "id"), text("Change", "kind"), text("Genome", "genome", "name"), text("File", "source", "name"),
  { title: "State", sort: "state", kind: "words", cell: outcome },
  { title: "Received", sort: "received", cell: (job) => when(job.received) },
];

const duration = (seconds) =>
  seconds < 90 ? `${number(seconds)} s`
  : seconds < 5400 ? `${number(seconds / 60)} min` : `${number(seconds / 3600, 1)} h`;

function progress(status) {
  const { release, change, stage, total, workers, jobs } = status;
  const names = (verb, genomes) => genomes?.length > 0 && make("p", `${verb} ${some(genomes)}`);
  return [
    make("p", release
      ? `Release ${release.number}, of ${when(release.created)}, has ${counted(release.genomes, "genome")}.`
      : "No release yet."),
    status.problems.map((problem) => make("p.bad", shortened(problem))),
    names("Adding", change?.added), names("Removing", change?.removed),
    names("Waiting for the end of", status.unfinished_files),
    stage && make("progress", total ? { max: total, value: status.done } : {}),
    make("p.faint", dotted(
      stage?.replace("_", " ") ?? "Idle",
      total > 0 && percent(status.done / total),
      status.seconds_left > 0 && `${duration(status.seconds_left)} left`,
      jobs.queued > 0 && `${counted(jobs.queued, "job")} waiting`,
      jobs.failed > 0 && make("a.bad", { href: "#jobs.filter=failed" }, `${counted(jobs.failed, "job")} failed`))),
    workers.length
      ? make("div.short", table([
        text("Worker", "name"), count("Threads", "threads"), count("Tasks in hand", "tasks"), count("Tasks done", "done"),
      ], workers))
      : make("p.faint", "No worker is connected."),
  ];
}

function skippedFiles({ skipped_files: reasons }) {
  const lines = Object.entries(reasons).map(([file, reason]) => make("p.faint", `${file}: ${reason}.`));
  return lines.length > 0 && make("details", make("summary", "Files that the inbox skips"), make("div.short", lines));
}

function uploader() {
  const chooser = make("input", { type: "file", multiple: true, required: true, ariaLabel: "Genome files" });
  const names = make("div.short");
  let chosen = [];
  chooser.onchange = () => {
    chosen = [...chooser.files].map((file) => [file, nameField(file, { placeholder: "Name, if not the file's" })]);
    fill(names, chosen.map(([file, field]) => make("label.row", field, file.name)));
  };
  const onsubmit = (event) => {
    event.preventDefault();
    for (const [file, field] of chosen) upload(file, field.value.trim());
    event.target.reset();
    chooser.onchange();
  };
  return make("form", { onsubmit },
    make("p.faint", "Protein FASTA, GenBank, EMBL or GFF3 with its sequence, plain or compressed. " +
      "Send a folder, or an annotation and its assembly, as a zip or tar archive."),
    make("div.row", chooser), names, make("div.row", make("button", "Upload")));
}

async function speciesTree(visit) {
  const describe = (node) => {
    const duplications = counted(node.duplications, "duplication");
    const facts = [node.name, node.support !== null && `support ${percent(node.support)}`, `${duplications} on its branch`];
    return {
      label: node.leaves > 1 ? `${node.name}: ${counted(node.leaves, "genome")}`
        : [genomeLink(node.name), node.duplications > 0 && make("span.faint", ` ${duplications}`)],
      title: dotted(facts).join(""),
      mark: node.support !== null && node.support < WEAK_SUPPORT && "weak",
    };
  };
  try {
    const keys = { weak: `support under ${percent(WEAK_SUPPORT)}` };
    const drawing = await tree(visit, { path: "species-tree", file: "species_tree.nwk", describe, keys });
    return [make("p", drawing.answer.rooting.sentence), drawing];
  } catch (error) {
    if (error instanceof Refusal) return make("p.faint", error.message);
    throw error;
  }
}
