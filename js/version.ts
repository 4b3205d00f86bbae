/** As in package.json; a test keeps the two equal. */
export const VERSION: string = '0.1.0';
