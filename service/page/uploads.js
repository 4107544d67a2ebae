// Sends files one at a time, and follows each in a notice until its genomes are in a release.

import { Refusal, explain, request, service } from "./api.js";
import { button, counted, make, save, shortened, some } from "./dom.js";
import { Notice } from "./notices.js";

const FAULTS_SHOWN = 3;
let turn = Promise.resolve();
let unsent = 0;

addEventListener("beforeunload", (event) => unsent && event.preventDefault());

export const genomePath = (name) => `genomes/${encodeURIComponent(name)}`;
export const nameField = (file, more) =>
  make("input", { ariaLabel: `Genome name for ${file.name}`, spellcheck: false, ...more });

/** An empty `name` leaves it to the file. `replace` holds for this file alone. */
export function upload(file, name, replace = false, notice = new Notice()) {
  notice.show("news", make("p", `Sending ${file.name}…`));
  unsent++;
  turn = turn.then(async () => {
    try {
      const most = service.status?.max_upload;
      if (file.size > most) {
        throw new Refusal(413, { detail: `It is over the limit of ${counted(most, "byte")}. Upload fewer genomes at once.` });
      }
      const answer = await request(genomePath(file.name), { genome: name, replace }, { method: "PUT", body: file });
      follow(file, await answer.json(), notice);
    } catch (error) {
      if (error.kind === "conflict" || error.kind === "unnamed") question(file, name, error, notice);
      else refuse(file, error, notice, () => upload(file, name, replace));
    }
    unsent--;
  });
}

function question(file, name, { kind, genomes, renamable }, notice) {
  const field = nameField(file, { required: true, placeholder: "Name" });
  const onsubmit = (event) => {
    event.preventDefault();
    upload(file, field.value.trim(), false, notice);
  };
  notice.show("question",
    make("p", make("strong", `${file.name} is not added yet. `), kind === "unnamed"
      ? "Its file name does not say which genome it is."
      : `The project has ${some(genomes)} already, with other content.`),
    make("form.row", { onsubmit },
      (kind === "unnamed" || renamable) && [field, make("button", "Add under this name")],
      kind === "conflict" && button(`Replace ${genomes.length > 1 ? "them" : "it"}`, () => upload(file, name, true, notice))));
}

function refuse(file, error, notice, again) {
  const faults = (error.faults ?? []).map(({ file: part, line, protein, problem, remedy }) => {
    const place = [part !== file.name && part, line && `line ${line}`, protein && `protein ${shortened(protein, 60)}`];
    return [place.filter(Boolean).join(", "), `${problem}. ${remedy}.`].filter(Boolean).join(": ")
      + (remedy.includes("--") ? " Options are set where the service is started." : "");
  });
  if (!faults.length) {
    const retry = button("Try again", () => (notice.dismiss(), again()));
    return notice.refuse([`${file.name} was not added.`, shortened(explain(error))], error.status !== 413 && retry);
  }
  const saveAll = () => save(new Blob([faults.join("\n") + "\n"]), `${file.name}.faults.txt`);
  notice.refuse([
    `${file.name} was refused. Correct the file and upload it again.`,
    ...faults.slice(0, FAULTS_SHOWN).map((fault) => shortened(fault)),
  ], faults.length > FAULTS_SHOWN && button(`Save the list of ${counted(faults.length, "fault")}`, saveAll));
}

function follow(file, { genomes, skipped, warnings }, notice) {
  const remarks = [...warnings, ...Object.entries(skipped).map(([part, reason]) => `Skipped ${part}: ${reason}.`)];
  const details = remarks.length > 0 && make("details",
    make("summary", counted(remarks.length, "remark")), remarks.map((remark) => make("p", remark)));
  const following = new AbortController();
  const pending = ({ job }) => job && !job.finished;
  let drawn;

  function draw() {
    const outcome = ({ job }) => (job ? (job.release ? `in release ${job.release}` : job.state) : "in the project already");
    const lines = [...Map.groupBy(genomes, outcome)].map(([state, each]) =>
      `${some(each.map(({ genome }) => genome))}: ${state}.`);
    const failed = genomes.find(({ job }) => job?.error);
    if (!genomes.some(pending)) following.abort();
    if (drawn === (drawn = lines.join(" "))) return;
    if (failed) notice.refuse([`${file.name} was not added whole.`, drawn, shortened(failed.job.error), "Jobs has a button to try again."]);
    else notice.show("news", make("p", make("strong", file.name), ` · ${drawn}`), details);
  }

  // Jobs end in order, so those behind one that is pending need no request.
  async function refresh() {
    for (const receipt of genomes.filter(pending)) {
      receipt.job = await (await request(`jobs/${receipt.job.id}`)).json();
      if (pending(receipt)) break;
    }
    if (!notice.dismissed || genomes.some(({ job }) => job?.error)) draw();
  }

  draw();
  service.addEventListener("status", () => refresh().catch(() => {}), { signal: following.signal });
}
