import { itemSize } from "../dtype.js";
import { refuse } from "../error.js";
import { NONE, type Header, type Name } from "../header/model.js";
import { describeArray, isTooLarge, keyOf, product, shapeOf } from "../header/names.js";
import { compareBytes, isUtf8 } from "../text.js";

/** Checks N1 to N6. */
export function checkNames(header: Header): void {
  const { names, segments } = header;
  for (const [i, name] of names.entries()) {
    if (name.keySize < 1 || name.keySize > 1024 || name.keyOffset + name.keySize > header.keys.length) {
      refuse("N1", `the key of name ${i} is empty, too long or outside the keys`);
    }
    if (name.numDims > 16 || name.dimOffset + name.numDims > header.dims.length) {
      refuse("N1", `the shape of name ${i} is too long or outside the dimensions`);
    }
    if (name.segment !== NONE && name.segment >= segments.length) {
      refuse("N1", `name ${i} refers to segment ${name.segment} of ${segments.length}`);
    }
  }
  for (const [i, name] of names.entries()) {
    if (!isUtf8(keyOf(header, name))) refuse("N2", `the key of name ${i} is not valid UTF-8`);
  }

  const each = (rule: string, fault: string, holds: (name: Name, index: number) => boolean) => {
    for (const [i, name] of names.entries()) {
      if (!holds(name, i)) refuse(rule, `${describeArray(header, i)} ${fault}`);
    }
  };
  each("N3", "is repeated or out of order", (name, i) => {
    return i === 0 || compareBytes(keyOf(header, names.get(i - 1)), keyOf(header, name)) < 0;
  });
  each("N4", "has dimensions that multiply to 2^59 or more", (name) => !isTooLarge(shapeOf(header, name)));
  each("N5", "has a shape that does not fit its segment", (name) => {
    const size = itemSize(name.dtype);
    const plainSize = name.segment === NONE ? 0n : segments.get(name.segment).plainSize;
    return size === undefined || product(shapeOf(header, name)) * BigInt(size) === plainSize;
  });
  each("N6", "lies in a segment that is not aligned for its items", (name) => {
    const size = itemSize(name.dtype);
    return size === undefined || name.segment === NONE || segments.get(name.segment).alignment % size === 0;
  });
}
