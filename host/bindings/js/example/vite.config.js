export default {
  // Relative addresses let the built page work in any folder of a site.
  base: "./",
  // Three.js alone is over Vite's usual limit.
  build: { chunkSizeWarningLimit: 1000 },
};
