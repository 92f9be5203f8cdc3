export interface OpenMember {
  /** Its position in the set, or -1 while it is in none. */
  openIndex: number;
}

/**
 * A set for things that come and go by the thousand, whose members remember their own position. That is cheaper than
 * hashing each twice. A `Set` would also keep many former members from the collection of young garbage.
 */
export class OpenSet<Member extends OpenMember> {
  readonly #members: Member[] = [];

  get size(): number {
    return this.#members.length;
  }

  add(member: Member): void {
    member.openIndex = this.#members.push(member) - 1;
  }

  remove(member: Member): void {
    if (member.openIndex < 0) return;
    const last = this.#members.pop() as Member;
    if (last !== member) {
      this.#members[member.openIndex] = last;
      last.openIndex = member.openIndex;
    }
    member.openIndex = -1;
  }

  /** Members may be added and removed meanwhile. This yields those that were there at the start and still are. */
  *[Symbol.iterator](): Iterator<Member> {
    for (const member of this.#members.slice()) if (member.openIndex >= 0) yield member;
  }
}
