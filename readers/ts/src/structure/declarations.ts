import { refuse } from "../error.js";
import { isRagged, NONE, type Header } from "../header/model.js";
import { dataGroups, describeRelation } from "../header/traverse.js";

/** Checks G22 and G23. */
export function checkDeclarations(header: Header): void {
  for (const [number, relation] of header.relations.entries()) {
    if (relation.reverse === NONE) continue;
    const other = header.relations[relation.reverse];
    if (other?.srcType !== relation.dstType || other.dstType !== relation.srcType || other.reverse !== number) {
      const what = `the reverse of ${describeRelation(relation)}`;
      refuse("G22", `${what} is no relation, joins other node types, or does not name it back`);
    }
  }
  for (const { data, where } of dataGroups(header)) {
    const [time, another] = data.filter(({ isTime }) => isTime);
    if (another) refuse("G23", `${where} declares two columns as its time`);
    if (time && (isRagged(time) || time.rowShape.length > 0 || time.labels !== NONE)) {
      refuse("G23", `the declared time of ${where} does not hold single numbers`);
    }
  }
  for (const relation of header.relations) {
    const { csc, csr } = relation;
    if (csc && csr && csc.data.some(({ isTime }, i) => isTime !== csr.data[i]!.isTime)) {
      refuse("G23", `the two layouts of ${describeRelation(relation)} declare different times`);
    }
  }
}
