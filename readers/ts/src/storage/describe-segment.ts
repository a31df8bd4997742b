import { listedArrays } from "../header/listing.js";
import { NONE, type Header } from "../header/model.js";
import { describeArray } from "../header/names.js";
import { listRoles } from "../structure/roles.js";

/** Names a segment by the column and partition that it holds, or else by a key. It searches the whole header. */
export function describeSegment(header: Header, segment: number): string {
  for (const { column, where } of listRoles(header)) {
    for (const [p, array] of listedArrays(column)) {
      if (array !== NONE && header.names.get(array).segment === segment) return `partition ${p} of the column ${where}`;
    }
  }
  for (const [index, name] of header.names.entries()) {
    if (name.segment === segment) return describeArray(header, index);
  }
  return `the unused segment ${segment}`;
}
