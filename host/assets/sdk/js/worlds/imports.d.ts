// The host's interfaces, which only the build provides.
declare module "retick:rules/*";
