type Tags = HTMLElementTagNameMap;

export function find<Tag extends keyof Tags>(tag: Tag, id: string): Tags[Tag] {
  const found = document.querySelector<Tags[Tag]>(`${tag}#${id}`);
  if (!found) throw new Error(`The page has no <${tag} id="${id}">.`);
  return found;
}

/** Strings among the children become text, never markup. */
export function create<Tag extends keyof Tags>(
  tag: Tag,
  properties: Partial<Tags[Tag]>,
  ...children: (Node | string)[]
): Tags[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function context2d(
  canvas: HTMLCanvasElement,
  settings?: CanvasRenderingContext2DSettings,
): CanvasRenderingContext2D {
  const context = canvas.getContext('2d', settings);
  if (!context) throw new Error('This browser cannot draw on a canvas.');
  return context;
}

/** Takes files from a picker, or dropped on `target`. */
export function acceptFiles(
  picker: HTMLInputElement,
  target: HTMLElement,
  accept: (files: [File, ...File[]]) => void,
): void {
  const offer = (list: FileList | null | undefined) => {
    const [first, ...others] = list ?? [];
    if (first) accept([first, ...others]);
  };
  picker.addEventListener('change', () => {
    offer(picker.files);
    picker.value = ''; // So that the same file can be chosen again.
  });
  target.addEventListener('dragover', () => target.classList.add('dragging'));
  target.addEventListener('dragleave', () => target.classList.remove('dragging'));
  target.addEventListener('drop', (event) => {
    target.classList.remove('dragging');
    offer(event.dataTransfer?.files);
  });
}
